package ovh

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxName = 255

// Ref names one attachment. Two that [NewRef] returns are equal if they name
// the same attachment, however it was written.
type Ref struct {
	VRack  string
	Kind   Kind
	Member string
}

// NewRef checks the parts of a name and writes them as the API does.
func NewRef(vrack string, kind Kind, member string) (Ref, error) {
	if err := CheckVRack(vrack); err != nil {
		return Ref{}, fmt.Errorf("the vRack's name: %w", err)
	}
	if err := kind.Check(); err != nil {
		return Ref{}, err
	}
	member, err := kind.Canonical(member)
	if err != nil {
		return Ref{}, fmt.Errorf("the %s: %w", kind.spec().noun, err)
	}
	return Ref{VRack: vrack, Kind: kind, Member: member}, nil
}

// ID is vrack/kind/member.
func (r Ref) ID() string { return r.VRack + "/" + string(r.Kind) + "/" + r.Member }

// Service names the member in words, such as "cloud project 1a2b".
func (r Ref) Service() string { return r.Kind.spec().noun + " " + r.Member }

// String names the attachment in words.
func (r Ref) String() string {
	return fmt.Sprintf("the attachment of %s to vRack %s", r.Service(), r.VRack)
}

// In names the same member's attachment to another vRack.
func (r Ref) In(vrack string) Ref {
	r.VRack = vrack
	return r
}

// is reports whether the API's name for a member names this one.
func (r Ref) is(member string) bool {
	return r.Kind.Same(r.Member, withPrefixLength(r.Kind, member))
}

func vrackPath(vrack string) string { return "/vrack/" + url.PathEscape(vrack) }
func (r Ref) kindPath() string      { return vrackPath(r.VRack) + "/" + string(r.Kind) }
func (r Ref) path() string          { return r.kindPath() + "/" + url.PathEscape(r.Member) }

// Check returns an error that lists the kinds, unless k is one.
func (k Kind) Check() error {
	if k.spec().kind == "" {
		return fmt.Errorf("%.80q is not a kind of vRack member. The kinds are %v", k, Kinds())
	}
	return nil
}

// Canonical checks a member's name and returns its canonical form, so that blocks
// and UUIDs compare by value.
func (k Kind) Canonical(member string) (string, error) {
	if err := k.Check(); err != nil {
		return "", err
	}
	if err := checkName(member); err != nil {
		return "", err
	}
	return k.spec().canonical(member)
}

// Same reports whether a and b are valid names of one member.
func (k Kind) Same(a, b string) bool {
	a, errA := k.Canonical(a)
	b, errB := k.Canonical(b)
	return errA == nil && errB == nil && a == b
}

// CheckVRack returns an error unless name could be a vRack's.
func CheckVRack(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if strings.Contains(name, "/") {
		return fmt.Errorf("%q contains a slash. A vRack has a name such as pn-12345", name)
	}
	return nil
}

// checkName refuses what no escaping can make one segment of a path.
func checkName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("it must not be empty")
	case len(name) > maxName:
		return fmt.Errorf("it is %d bytes long, over the limit of %d", len(name), maxName)
	case name == "." || name == "..":
		return fmt.Errorf("%q is not a name", name)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%q contains a control character or invalid UTF-8", name)
	}
	return nil
}

var uuidPattern = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func canonicalName(name string) (string, error) {
	if uuidPattern.MatchString(name) {
		return strings.ToLower(name), nil
	}
	return name, nil
}

func canonicalUUID(name string) (string, error) {
	if !uuidPattern.MatchString(name) {
		return "", fmt.Errorf("%q is not a UUID", name)
	}
	return strings.ToLower(name), nil
}

func canonicalBlock(version int) func(string) (string, error) {
	example := map[int]string{4: "192.0.2.0/28", 6: "2001:db8::/56"}[version]
	return func(cidr string) (string, error) {
		block, err := netip.ParsePrefix(cidr)
		switch {
		case err != nil || block.Addr().Is4() != (version == 4) || block.Addr().Is4In6():
			return "", fmt.Errorf("%q is not an IPv%d block in CIDR notation, such as %s", cidr, version, example)
		case block != block.Masked():
			return "", fmt.Errorf("%q is an address inside a block. The block is %s", cidr, block.Masked())
		}
		return block.String(), nil
	}
}

// withPrefixLength reads a bare address from the API as a block of one.
func withPrefixLength(kind Kind, member string) string {
	if address, err := netip.ParseAddr(member); err == nil && (kind == IPBlock || kind == IPv6Block) {
		return netip.PrefixFrom(address, address.BitLen()).String()
	}
	return member
}
