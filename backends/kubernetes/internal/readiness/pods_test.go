package readiness

import (
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func TestOnlyAContainerThatIsDownBacksOff(t *testing.T) {
	const crashed = `"lastState":{"terminated":{"exitCode":1,"reason":"Error"}}`
	for state, want := range map[string]severity{
		`{"running":{}}`: restarted, // It may be starting slowly, and for good.
		`{"terminated":{"exitCode":1,"reason":"Error"}}`: backOff,
		`{"waiting":{"reason":"CrashLoopBackOff"}}`:      backOff,
	} {
		var status map[string]any
		if err := utiljson.Unmarshal([]byte(`{`+crashed+`,"state":`+state+`}`), &status); err != nil {
			t.Fatal(err)
		}
		if got := problemOfContainer(status); got.severity != want {
			t.Errorf("%s: got %v, want severity %d", state, got, want)
		}
	}
}
