// Package ovh attaches services to OVHcloud vRacks and follows the tasks that
// do the work. It supplies the verbs that package adopt needs.
package ovh

// Kind is a kind of vRack member, named as in the API's paths.
type Kind string

// The kinds of member.
const (
	CloudProject    Kind = "cloudProject"
	Server          Kind = "dedicatedServer"
	ServerInterface Kind = "dedicatedServerInterface"
	IPBlock         Kind = "ip"
	IPv6Block       Kind = "ipv6"
	LoadBalancer    Kind = "ipLoadbalancing"
	DedicatedCloud  Kind = "dedicatedCloud"
	CloudConnect    Kind = "ovhCloudConnect"
	VRackServices   Kind = "vrackServices"
	LegacyVRack     Kind = "legacyVrack"
)

// kindSpec is all that differs between kinds.
type kindSpec struct {
	kind Kind
	// noun names a member in messages.
	noun string
	// parameter names the member in the body of an attach request.
	parameter string
	// canonical checks a member's name and returns its canonical form.
	canonical func(string) (string, error)
	// holderRoute, with the member for %s, tells which vRack holds it. Optional.
	holderRoute string
	// hint is advice for an attach that is refused for no reason we can find.
	hint string
}

var kindSpecs = []kindSpec{
	{
		kind: CloudProject, noun: "cloud project", parameter: "project", canonical: canonicalName,
		holderRoute: "/cloud/project/%s/vrack",
	},
	{
		kind: Server, noun: "server", parameter: "dedicatedServer", canonical: canonicalName,
		hint: "Only older servers attach by name. For other servers, set interface_id to the UUID of the vRack interface",
	},
	{
		kind: ServerInterface, noun: "server interface", parameter: "dedicatedServerInterface", canonical: canonicalName,
		holderRoute: "/dedicated/server/virtualNetworkInterface/%s",
	},
	{kind: IPBlock, noun: "IP block", parameter: "block", canonical: canonicalBlock(4)},
	{kind: IPv6Block, noun: "IPv6 block", parameter: "block", canonical: canonicalBlock(6)},
	{kind: LoadBalancer, noun: "load balancer", parameter: "ipLoadbalancing", canonical: canonicalName},
	{kind: DedicatedCloud, noun: "dedicated cloud", parameter: "dedicatedCloud", canonical: canonicalName},
	{kind: CloudConnect, noun: "OVHcloud Connect", parameter: "ovhCloudConnect", canonical: canonicalUUID},
	{kind: VRackServices, noun: "vRack Services", parameter: "vrackServices", canonical: canonicalName},
	{kind: LegacyVRack, noun: "legacy vRack", parameter: "legacyVrack", canonical: canonicalName},
}

// Kinds returns every kind, in a fixed order.
func Kinds() []Kind {
	kinds := make([]Kind, len(kindSpecs))
	for i, spec := range kindSpecs {
		kinds[i] = spec.kind
	}
	return kinds
}

// spec returns the zero value for a kind that does not exist.
func (k Kind) spec() kindSpec {
	for _, spec := range kindSpecs {
		if spec.kind == k {
			return spec
		}
	}
	return kindSpec{}
}
