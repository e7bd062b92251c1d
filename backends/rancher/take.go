package rancher

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"terraform-provider-ensure/backends/adopt"
)

const (
	// oneOffAnnotation marks a backup from [Client.Take], which no state refers to.
	oneOffAnnotation = "terraform-provider-ensure/one-off"
	// longestPrefix leaves room in a name for what [UniqueName] adds.
	longestPrefix = 42
)

// CheckNamePrefix refuses what cannot start a [UniqueName].
func CheckNamePrefix(prefix string) error {
	if len(prefix) > longestPrefix || !dnsLabel.MatchString(prefix) {
		return fmt.Errorf("%.80q cannot start a backup's name. Use at most %d lower-case letters, digits and hyphens, "+
			"with no hyphen at either end", prefix, longestPrefix)
	}
	return nil
}

// UniqueName adds the time in UTC and a random part to a prefix.
func UniqueName(prefix string) string {
	return prefix + time.Now().UTC().Format("-20060102-150405-") + randomText(4)
}

func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }

// Take takes a new backup under a [UniqueName], and waits until it has finished.
// The backup gets no marker, so any resource may adopt it.
func (c *Client) Take(ctx context.Context, ref Ref) (Backup, error) {
	spec := Spec{Metadata: Metadata{Annotations: map[string]string{oneOffAnnotation: "true"}}}
	made, err := adopt.Resource[Backup]{
		Backend: unmarked{c.Backup(ref, spec)},
		Traits:  adopt.Traits{Markerless: true}, // After a lost reply, the name alone shows that it is ours.
		Policy:  adopt.Policy{IfExists: adopt.Fail},
		Ledger:  new(adopt.Ledger),
	}.Create(ctx)
	return made.Object.Value, err
}

type unmarked struct{ adopt.Backend[Backup] }

func (u unmarked) Create(ctx context.Context, _ adopt.Marker) (object, error) {
	return u.Backend.Create(ctx, adopt.Marker{})
}
