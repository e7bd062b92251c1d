package generated

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// couldGive reports whether a live value fits a call's arguments. If not, the user has
// asked for another one: with a new password to hash, or new names for a certificate.
// Arguments that are not settled still hold placeholders, and prove nothing.
func (c *call) couldGive(live value, isSettled bool) bool {
	switch {
	case c.Key != "":
		return c.couldIssue(live, isSettled)
	case !isSettled:
		return true
	case c.function == "bcrypt":
		return isHashOf(live.Text, c.args[0].(string))
	case c.function == "htpasswd":
		hash, ok := strings.CutPrefix(live.Text, c.args[0].(string)+":")
		return ok && isHashOf(hash, c.args[1].(string))
	case c.function == "encryptAES":
		return decrypt(c.args[0].(string), live.Text) == c.args[1]
	}
	return true
}

func isHashOf(hash, password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
}

func decrypt(password, encrypted string) (plain string) {
	defer func() { _ = recover() }() // sprig panics on a wrong password.
	plain, _ = sprigFunctions["decryptAES"].(func(string, string) (string, error))(password, encrypted)
	return plain
}

func (c *call) couldIssue(live value, isSettled bool) bool {
	found := certificatesIn(live.Text)
	if len(found) == 0 {
		return false
	}
	certificate := found[0]
	var days int
	var wanted []string
	for _, arg := range c.args {
		switch arg := arg.(type) {
		case int:
			days = arg
		case []any:
			for _, name := range arg {
				wanted = append(wanted, hostName(fmt.Sprint(name)))
			}
		}
	}
	var names []string
	for _, name := range certificate.DNSNames {
		names = append(names, hostName(name))
	}
	for _, address := range certificate.IPAddresses {
		names = append(names, address.String())
	}
	slices.Sort(wanted)
	slices.Sort(names)
	lifetime := certificate.NotAfter.Sub(certificate.NotBefore).Round(time.Hour)
	if certificate.Subject.CommonName != c.args[0] || !slices.Equal(names, wanted) || lifetime != time.Duration(days)*24*time.Hour {
		return false
	}
	if !isSettled {
		return true
	}
	if signers := certificatesIn(c.signer().Cert); len(signers) > 0 &&
		signers[0].CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) != nil {
		return false
	}
	_, err := tls.X509KeyPair([]byte(live.Text), []byte(live.Key))
	return live.Key == "" || err == nil
}

func hostName(name string) string {
	if address := net.ParseIP(name); address != nil {
		return address.String()
	}
	return name
}

// signer returns the CA among a call's arguments, if there is one.
func (c *call) signer() pair {
	for _, arg := range c.args {
		if p, ok := pairOf(arg); ok {
			return p
		}
	}
	return pair{}
}

func certificatesIn(text string) (found []*x509.Certificate) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, certificate)
		}
	}
	return found
}
