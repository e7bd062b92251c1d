package lifecycle

import "testing"

func TestWhenASuccessorMayContinue(t *testing.T) {
	for name, c := range map[string]struct {
		successor *Successor
		want      bool
	}{
		"a plain destroy":             {nil, false},
		"the same object":             {&Successor{Keys: []string{"other", "web"}}, true},
		"an object that is not known": {&Successor{}, true},
		"another object":              {&Successor{Keys: []string{"other"}}, false},
		"one that cannot be updated":  {&Successor{Keys: []string{"web"}, NeedsNewObject: true}, false},
	} {
		if got := c.successor.MayContinue("web"); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
