package lifecycle

import (
	"context"
	"testing"
	"time"

	"terraform-provider-ensure/provider/internal/report"
)

func TestAStateBelongsToOneServer(t *testing.T) {
	seen := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	older, younger := seen.Add(-time.Hour), seen.Add(time.Hour)
	staging := &Sighting{ID: "staging", At: seen}
	for name, c := range map[string]struct {
		last             *Sighting
		now              Server
		recorded         string
		refused, rebuilt bool
	}{
		"the same":            {last: staging, now: Server{ID: "staging", Created: older}, recorded: "staging"},
		"none recorded":       {now: Server{ID: "production", Created: older}, recorded: "production"},
		"cannot tell":         {last: staging, recorded: "staging"},
		"another":             {last: staging, now: Server{ID: "production", Created: older}, recorded: "staging", refused: true},
		"another, on purpose": {last: staging, now: Server{ID: "production", Created: older, Accepted: true}, recorded: "production"},
		"rebuilt":             {last: staging, now: Server{ID: "new", Created: younger}, recorded: "new", rebuilt: true},
	} {
		def := Definition{Server: func(context.Context, *Session) (Server, error) { return c.now, nil }}
		private := &Private{Server: c.last}
		ctx, warnings := report.Collect(WithPrivate(t.Context(), private))
		err := def.checkServer(ctx, &Session{})
		rebuilt := len(warnings.All()) > 0
		if report.Is[*OtherServerError](err) != c.refused || rebuilt != c.rebuilt || private.Server.ID != c.recorded {
			t.Errorf("%s: recorded %s, rebuilt %t, error %v", name, private.Server.ID, rebuilt, err)
		}
	}
}
