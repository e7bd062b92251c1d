package lifecycle

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAHandoverIsTakenOnceAndOnlyWhileFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Session
		expect := func(want string) {
			t.Helper()
			if got, ok := Take[string](&s, "key"); got != want || ok != (want != "") {
				t.Errorf("took %q, %t, want %q", got, ok, want)
			}
		}
		Hand(&s, "key", "first")
		expect("first")
		expect("")

		time.Sleep(handoverTTL - time.Second)
		Hand(&s, "key", "second")
		time.Sleep(2 * time.Second) // The time of the first has run out.
		expect("second")

		Hand(&s, "key", "third")
		time.Sleep(handoverTTL + time.Second)
		expect("")
	})
}
