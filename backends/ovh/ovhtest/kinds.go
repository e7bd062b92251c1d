package ovhtest

import (
	"net/netip"
	"regexp"
	"strings"
)

// kind describes the routes under /vrack/{serviceName}/{kind}. The table is
// the simulator's own, so that a slip in the client's cannot hide.
type kind struct {
	// parameter names the member in the body of a POST.
	parameter string
	// iam names the kind in the vRack's own IAM actions.
	iam string
	// product is the IAM resource type of the member.
	product string
}

var kinds = map[string]kind{
	"cloudProject":             {"project", "cloudProject", "publicCloudProject"},
	"dedicatedServer":          {"dedicatedServer", "dedicatedServer", "dedicatedServer"},
	"dedicatedServerInterface": {"dedicatedServerInterface", "dedicatedServerInterface", "dedicatedServer"},
	"ip":                       {"block", "ip", "ip"},
	"ipv6":                     {"block", "ipv6", "ip"},
	"ipLoadbalancing":          {"ipLoadbalancing", "ipLoadbalancing", "ipLoadbalancing"},
	"dedicatedCloud":           {"dedicatedCloud", "pccVMware", "pccVMware"},
	"ovhCloudConnect":          {"ovhCloudConnect", "ovhCloudConnect", "ovhCloudConnect"},
	"vrackServices":            {"vrackServices", "vrackServices", "vrackServices"},
	"legacyVrack":              {"legacyVrack", "legacyVrack", "legacyVrack"},
}

// What the simulator reports for the members that have these fields.
const (
	DefaultRegion = "eu-west-gra"
	Zone          = "gra"
	VLAN          = 42
)

var uuid = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// wellFormed reports whether the ID has the format that the schema gives it.
func (m Member) wellFormed() bool {
	switch m.Kind {
	case "ip", "ipv6":
		block, err := netip.ParsePrefix(m.ID)
		return err == nil && block == block.Masked() && block.Addr().Is4() == (m.Kind == "ip")
	case "ovhCloudConnect":
		return uuid.MatchString(m.ID)
	default:
		return m.ID != ""
	}
}

// canonical spells blocks and UUIDs as the API answers them.
func (m Member) canonical() Member {
	if block, err := netip.ParsePrefix(m.ID); err == nil && m.Kind == "ipv6" {
		m.ID = block.String()
	} else if uuid.MatchString(m.ID) {
		m.ID = strings.ToLower(m.ID)
	}
	return m
}

func describeMember(m Member, in membership) map[string]any {
	region := in.region
	if region == "" {
		region = DefaultRegion
	}
	switch m.Kind {
	case "ip":
		return map[string]any{"ip": m.ID, "gateway": gateway(m.ID), "region": region, "zone": Zone}
	case "ipv6":
		return map[string]any{"ipv6": m.ID, "region": region}
	case "legacyVrack":
		return map[string]any{"legacyVrack": m.ID, "vlanId": VLAN}
	case "dedicatedCloud":
		return map[string]any{"dedicatedCloud": m.ID, "vrack": in.vrack, "vlanId": VLAN}
	default:
		return map[string]any{kinds[m.Kind].parameter: m.ID, "vrack": in.vrack}
	}
}

// gateway is the last address but one of an IPv4 block, or nil if it is too small.
func gateway(cidr string) *string {
	block, err := netip.ParsePrefix(cidr)
	if err != nil || !block.Addr().Is4() || block.Bits() > 30 {
		return nil
	}
	last := block.Addr().As4()
	for bit := block.Bits(); bit < 32; bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	address := netip.AddrFrom4(last).Prev().String()
	return &address
}
