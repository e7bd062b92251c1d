package ovh

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

var (
	// labelledID is the state ID of most ovh/ovh attachments. The oldest end in "-attach".
	labelledID = regexp.MustCompile(
		`^vrack_([^/]+?)-(cloudproject|dedicatedserver|dedicatedserverinterface|block|vrackServices)_(.+?)(?:-attach)?$`)
	// balancerID is the state ID of ovh_vrack_iploadbalancing.
	balancerID = regexp.MustCompile(`^(pn-\d+)-([^/,]+)$`)

	blockKinds = []Kind{IPBlock, IPv6Block}
	namedKinds = []Kind{
		CloudProject, ServerInterface, Server, LoadBalancer, VRackServices, DedicatedCloud, CloudConnect, LegacyVRack,
	}
	// kindsByLabel allows for ovh/ovh giving the label of servers to interfaces and IP blocks too.
	kindsByLabel = map[string][]Kind{
		"cloudproject":             {CloudProject},
		"dedicatedserver":          {Server, ServerInterface},
		"dedicatedserverinterface": {ServerInterface},
		"block":                    blockKinds,
		"vrackServices":            {VRackServices},
	}
)

// ParseID reads vrack/kind/member, or any state or import ID of the ovh/ovh
// provider's attachments. Some of those leave the kind open, so it returns every
// attachment that the ID could name, for [Client.Resolve] to choose from.
func ParseID(id string) ([]Ref, error) {
	vrack, kinds, member := splitID(id)
	var refs []Ref
	reason := errors.New("its format is unknown")
	for i, kind := range kinds {
		ref, err := NewRef(vrack, kind, member)
		if err == nil {
			refs = append(refs, ref)
		} else if i == 0 {
			reason = err
		}
	}
	if len(refs) == 0 {
		return nil, fmt.Errorf("%.300q is not the ID of a vRack attachment: %w. "+
			"Expected vrack/kind/member, such as pn-12345/cloudProject/0123abcd or pn-12345/ip/192.0.2.0/28",
			id, reason)
	}
	return refs, nil
}

func splitID(id string) (vrack string, kinds []Kind, member string) {
	parts := strings.SplitN(id, "/", 3)
	if len(parts) == 3 && Kind(parts[1]).Check() == nil { // First, as its names may look like any other form.
		return parts[0], []Kind{Kind(parts[1])}, parts[2]
	}
	if m := labelledID.FindStringSubmatch(id); m != nil {
		if strings.Contains(m[3], "/") {
			return m[1], blockKinds, m[3]
		}
		return m[1], kindsByLabel[m[2]], m[3]
	}
	if m := balancerID.FindStringSubmatch(id); m != nil {
		return m[1], []Kind{LoadBalancer}, m[2]
	}
	if vrack, block, ok := strings.Cut(id, ","); ok && !strings.Contains(vrack, "/") {
		return vrack, blockKinds, block
	}
	switch {
	case len(parts) == 3 && strings.ContainsAny(parts[1], ".:"):
		return parts[0], blockKinds, parts[1] + "/" + parts[2]
	case len(parts) == 3: // For the error that lists the kinds.
		return parts[0], []Kind{Kind(parts[1])}, parts[2]
	case len(parts) == 2 && Kind(parts[1]).Check() != nil:
		return parts[0], namedKinds, parts[1]
	}
	return "", nil, ""
}

// Resolve returns the first of the candidates that exists. It needs no permission on
// the kinds of the others, and asks nothing if there is only one.
func (c *Client) Resolve(ctx context.Context, candidates []Ref) (Ref, error) {
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	failure := errors.New("the vRack has no member of that name, of any kind. Check the name")
	for _, ref := range candidates {
		_, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (Membership, error) { return c.find(ctx, ref) })
		switch {
		case err == nil:
			return ref, nil
		case errors.Is(err, ErrDenied):
			failure = fmt.Errorf("the ID does not give the member's kind, and looking it up failed: %w. "+
				"With an ID of the form vrack/kind/member, this lookup is not needed", err)
		case !errors.Is(err, wait.ErrNotFound):
			return Ref{}, err
		}
	}
	return Ref{}, failure
}
