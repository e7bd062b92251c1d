package generated

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	digits  = "0123456789"
	lower   = "abcdefghijklmnopqrstuvwxyz"
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters = lower + upper
)

// variant picks one of two placeholders for a call. The two differ in every part, so
// whatever a template makes of them differs too.
type variant int

const (
	first variant = iota
	second
)

// placeholder returns a value of the right form at no cost. It is no secret, and is the
// same for the same slot.
func (c *call) placeholder(v variant, now time.Time) (value, error) {
	seed := sha256.Sum256(fmt.Append(nil, c.slot))
	random := rand.New(rand.NewChaCha8(seed))
	pick := func(alphabet string, length int) string {
		text := make([]byte, max(length, 0))
		for i := range text {
			text[i] = alphabet[(random.IntN(len(alphabet))+int(v))%len(alphabet)]
		}
		return string(text)
	}
	seed[0] += byte(v)
	var text string
	switch c.function {
	case "randAlphaNum", "randAlpha", "randAscii":
		if text = pick(letters, c.args[0].(int)); c.function != "randAlpha" && len(text) > 2 {
			text = text[:len(text)-1] + pick(digits, 1) // Starting with a letter, YAML never reads it as a number.
		}
	case "randNumeric":
		text = pick(digits[1:], c.args[0].(int))
	case "randBytes":
		text = base64.StdEncoding.EncodeToString([]byte(pick(letters, c.args[0].(int))))
	case "randInt":
		low, high := c.args[0].(int), c.args[1].(int)
		if high <= low {
			return value{}, errors.New("the maximum must be greater than the minimum")
		}
		text = strconv.Itoa(low + int(v)*(high-low-1))
	case "uuidv4":
		hex := pick(digits+"abcdef", 30)
		text = hex[:8] + "-" + hex[8:12] + "-4" + hex[12:15] + "-a" + hex[15:18] + "-" + hex[18:]
	case "shuffle":
		text = pick(letters, len([]rune(c.args[0].(string))))
	case "bcrypt":
		text = "$2a$10$" + pick(letters, 53)
	case "htpasswd":
		text = c.args[0].(string) + ":$2a$10$" + pick(letters, 53)
	case "encryptAES":
		return c.drawForReal() // A template may decrypt it.
	case "now":
		// Each part must differ from that of a real draw too, which comes a little after now.
		later := now.AddDate(1, 1, 1).Add(13*time.Hour + 41*time.Minute + 51111111111)
		text = []time.Time{now, later}[v].Format(time.RFC3339Nano)
	case "ago":
		text = []string{"1h1m1s", "2h2m2s"}[v]
	case "genPrivateKey":
		text = keyFrom(seed)
	default:
		return value{certificateFrom(seed), cmp.Or(c.givenKey(), keyFrom(seed))}, nil
	}
	return value{Text: text}, nil
}

// givenKey returns the private key that a certificate function was told to use.
func (c *call) givenKey() string {
	if !strings.HasSuffix(c.function, "WithKey") {
		return ""
	}
	return c.args[len(c.args)-1].(string)
}

func keyFrom(seed [32]byte) string {
	der, _ := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(seed[:]))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func certificateFrom(seed [32]byte) string {
	key := ed25519.NewKeyFromSeed(seed[:])
	about := &x509.Certificate{SerialNumber: new(big.Int).SetBytes(seed[:16]), IsCA: true, BasicConstraintsValid: true}
	der, _ := x509.CreateCertificate(nil, about, about, key.Public(), key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// scramble returns another text of the same form.
func scramble(text string) string {
	if block, _ := pem.Decode([]byte(text)); block != nil && strings.HasPrefix(text, "-----BEGIN") {
		seed := sha256.Sum256([]byte(text))
		if block.Type == "CERTIFICATE" {
			return certificateFrom(seed)
		}
		return keyFrom(seed)
	}
	other := []byte(text)
	for i, b := range other {
		for _, alphabet := range []string{digits, lower, upper} {
			if at := strings.IndexByte(alphabet, b); at >= 0 {
				other[i] = alphabet[(at+1)%len(alphabet)]
			}
		}
	}
	if string(other) == text {
		return strings.Repeat("x", len(text))
	}
	return string(other)
}
