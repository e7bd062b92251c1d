package lifecycle

import (
	"context"
	"fmt"
	"time"

	"terraform-provider-ensure/provider/internal/report"
)

// Server is what a provider is connected to, such as a cluster. It is zero if the
// credentials cannot tell.
type Server struct {
	ID      string
	Created time.Time
	// Accepted says that the user has asked to use this very server with any state.
	Accepted bool
}

// Sighting is the server that a resource last saw, and when.
type Sighting struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
}

// OtherServerError refuses to use a state with a server that is not its own.
type OtherServerError struct{ Recorded, Current string }

func (e *OtherServerError) Error() string {
	return fmt.Sprintf("the state belongs to the cluster %s, and the provider is connected to the cluster %s", e.Recorded, e.Current)
}

// checkServer stops a state from being used with another server by accident. One that
// was made since the state last saw its own is a rebuild.
func (def *Definition) checkServer(ctx context.Context, s *Session) error {
	if def.Server == nil {
		return nil
	}
	now, err := def.Server(ctx, s)
	if err != nil || now.ID == "" {
		return err
	}
	private := privateOf(ctx)
	switch last := private.Server; {
	case last == nil, last.ID == now.ID, now.Accepted:
	case now.Created.Before(last.At):
		return &OtherServerError{Recorded: last.ID, Current: now.ID}
	case !s.saidRebuilt.Swap(true):
		report.Warn(ctx, "The cluster was rebuilt", fmt.Sprintf("The state was last used with the cluster %s, at %s. The cluster %s was "+
			"created after that, so it counts as its replacement. Each object will be created there, or adopted if it exists.",
			last.ID, last.At.Format(time.RFC3339), now.ID))
	}
	private.Server = sightingOf(now.ID)
	return nil
}

func sightingOf(id string) *Sighting {
	return &Sighting{ID: id, At: time.Now().UTC().Truncate(time.Second)}
}

// Peeker is a backend that can read its object ahead of its first Find, at no extra cost.
type Peeker interface {
	// PeekUID returns "" if there is no object, or if it cannot be read.
	PeekUID(context.Context) string
}

// checkServerOf is checkServer, unless the object still has the UID that is in the state.
// No other server has that object, so the server need not be asked who it is.
func (def *Definition) checkServerOf(ctx context.Context, call *Call, backend fmt.Stringer) error {
	private, uid := privateOf(ctx), PriorOf(call).Record.UID
	if peeker, ok := backend.(Peeker); ok && private.Server != nil && uid != "" && peeker.PeekUID(ctx) == uid {
		private.Server = sightingOf(private.Server.ID)
		return nil
	}
	return def.checkServer(ctx, call.Session)
}
