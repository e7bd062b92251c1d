package ovh

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/wait"
)

// Details are what the API says of a member. Most kinds have none.
type Details struct {
	Gateway string `json:"gateway"`
	Region  string `json:"region"`
	Zone    string `json:"zone"`
	VLAN    int    `json:"vlanId"`
}

// Membership is an attachment as it was last seen.
type Membership struct {
	Ref Ref
	Details
	// MovedFrom is where the member was, if this operation has moved it.
	MovedFrom Place
	// Detached says that the member is not in the vRack. See [Attachment.Restorable].
	Detached bool

	holder     string // The other vRack that the member is in, if it is.
	listed     bool   // Whether the vRack shows the member. It may do so mid-task.
	submitted  bool   // Whether we have just asked for it.
	confirmed  bool   // Whether a wait has just seen its task take effect.
	task       task   // The pending task that adds or removes it, if any.
	otherTasks []task // Pending tasks that do something else to it, or name no member.
}

// Attaching reports whether a task is still attaching the member.
func (m Membership) Attaching() bool { return m.submitted || m.task.adds() }

// Detaching reports whether a task is taking the member out.
func (m Membership) Detaching() bool { return m.task.removes() }

// CheckRegion refuses a block that is attached in another region than was asked for.
func (m Membership) CheckRegion(wanted string) error {
	if wanted == "" || m.Region == "" || strings.EqualFold(wanted, m.Region) {
		return nil
	}
	return &RegionError{Actual: m.Region, Wanted: wanted}
}

// RegionError refuses to adopt a block that is attached in another region.
type RegionError struct{ Actual, Wanted string }

func (e *RegionError) Error() string {
	return fmt.Sprintf("the block is attached in region %q, but the configuration has %q. "+
		"The region of an attachment cannot change", e.Actual, e.Wanted)
}

func (m Membership) exists() bool { return m.listed || m.task.ID > 0 }

// find is observe, with wait.ErrNotFound for a member that is neither in the
// vRack nor on its way in or out.
func (c *Client) find(ctx context.Context, ref Ref) (Membership, error) {
	m, err := c.observe(ctx, ref)
	if err == nil && !m.exists() {
		return m, fmt.Errorf("%s is not in vRack %s: %w", ref.Service(), ref.VRack, wait.ErrNotFound)
	}
	return m, err
}

// observe reads tasks before membership, so that a task which ends in between
// is seen in one or the other.
func (c *Client) observe(ctx context.Context, ref Ref) (Membership, error) {
	m := Membership{Ref: ref}
	tasks, err := c.pendingTasks(ctx, ref)
	if err != nil {
		return m, err
	}
	for _, t := range tasks {
		switch {
		case t.Target == "" || !t.adds() && !t.removes():
			m.otherTasks = append(m.otherTasks, t)
		case t.ID > m.task.ID: // The newest one decides.
			m.task = t
		}
	}
	m.Details, m.listed, err = c.details(ctx, ref)
	return m, err
}

func (c *Client) observeWithRetry(ctx context.Context, ref Ref) (Membership, error) {
	return wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (Membership, error) { return c.observe(ctx, ref) })
}

// details believes a 404 only if the vRack's list agrees, since an unknown
// route answers 404 too.
func (c *Client) details(ctx context.Context, ref Ref) (d Details, listed bool, err error) {
	err = c.get(ctx, ref.path(), &d)
	if as404(err) == nil {
		return d, err == nil, err
	}
	var members []string
	err = c.get(ctx, ref.kindPath(), &members)
	if as404(err) != nil {
		return d, false, fmt.Errorf("this OVHcloud endpoint does not serve members of kind %s: %w", ref.Kind, err)
	} else if err != nil {
		return d, false, err
	}
	at := slices.IndexFunc(members, ref.is)
	if at < 0 {
		return d, false, nil
	}
	// It has just arrived, or the API knows it only as the list writes it.
	err = c.get(ctx, ref.kindPath()+"/"+url.PathEscape(members[at]), &d)
	if as404(err) != nil {
		err = wait.Transient(fmt.Errorf("vRack %s lists %s, but %w", ref.VRack, ref.Service(), err), 0)
	}
	return d, err == nil, err
}

// unknownVRack explains the 404 of a list that every vRack has. It is never
// absence, as credentials for the wrong account get the same answer.
func unknownVRack(err error, vrack string) error {
	if e := as404(err); e != nil {
		return e.because(ErrUnknownVRack, fmt.Sprintf("Check the name %q, the endpoint and the account of the credentials. "+
			"If the vRack was terminated, remove its attachments with `terraform state rm`", vrack))
	}
	return err
}

// Members lists a vRack's members of one kind. The API does not page these lists.
func (c *Client) Members(ctx context.Context, vrack string, kind Kind) ([]Ref, error) {
	if err := errors.Join(CheckVRack(vrack), kind.Check()); err != nil {
		return nil, err
	}
	names, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) ([]string, error) {
		var names []string
		err := c.get(ctx, Ref{VRack: vrack, Kind: kind}.kindPath(), &names)
		if as404(err) == nil {
			return names, err
		}
		// If the vRack exists, this endpoint has no such kind, and so no members of it.
		return nil, unknownVRack(c.get(ctx, vrackPath(vrack)+"/task", new([]int64)), vrack)
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	refs := make([]Ref, len(names))
	for i, name := range names {
		refs[i], err = NewRef(vrack, kind, withPrefixLength(kind, name))
		if err != nil {
			return nil, fmt.Errorf("vRack %s lists a member that cannot be read: %w", vrack, err)
		}
	}
	return refs, nil
}
