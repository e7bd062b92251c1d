package apply

import "terraform-provider-ensure/backends/kubernetes/apply/internal/merge"

// Forecast is the most that an apply does to one object. Unlike a [Change], it follows from
// the configuration and the refreshed state alone, so every plan of those gives the same.
type Forecast struct {
	// Action is Create also for an adoption, as only a read tells them apart.
	Action Action
	Reason string // It completes "because".
	Fields []string
	// OnlyIfNeeded says that a Replace is an Update if the server allows that, and that a
	// Create may replace the object that it finds.
	OnlyIfNeeded   bool
	Restarts, Hook bool
}

// Forecast returns that of an update from what was applied. The refreshed content is that
// of [Item.Drift].
func (s Spec) Forecast(applied Spec, refreshed map[string]any) Forecast {
	f := Forecast{Action: Update}
	f.Fields, f.Restarts = merge.Forecast(merge.Declaration{Content: applied.Content, CreateOnly: applied.CreateOnly}, refreshed,
		merge.Declaration{Content: s.Content, CreateOnly: s.CreateOnly}, s.ShowValues)
	return f
}
