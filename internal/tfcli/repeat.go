package tfcli

import (
	"os"
	"path"
	"sync"
	"testing"
)

// repeatsVariable divides the work between make test, which sets it to "skip", and
// make test-matrix, which sets it to "only". Without it, every test runs.
const repeatsVariable = "ENSURE_TEST_REPEATS"

var repeats sync.Map // By the test's name.

// RepeatIf marks a test, with its subtests, as one that repeats another with a variation,
// such as an older release of a tool. Call it before [New].
func RepeatIf(t testing.TB, varies bool) {
	t.Helper()
	if !varies {
		return
	}
	if os.Getenv(repeatsVariable) == "skip" {
		t.Skip("make test-matrix runs the repeats")
	}
	repeats.Store(t.Name(), true)
}

func isRepeat(t testing.TB) bool {
	for name := t.Name(); name != "."; name = path.Dir(name) {
		if _, marked := repeats.Load(name); marked {
			return true
		}
	}
	return false
}

// EachCLI runs test under Terraform, and repeats it under OpenTofu, in parallel.
// Where ENSURE_TEST_CLI is set, it uses that CLI alone.
func EachCLI(t *testing.T, test func(t *testing.T, cli Option)) {
	t.Helper()
	specs := []string{"terraform", "tofu"}
	if os.Getenv("ENSURE_TEST_CLI") != "" {
		specs = []string{DefaultCLI()}
	}
	for n, spec := range specs {
		t.Run(spec, func(t *testing.T) {
			RepeatIf(t, n > 0)
			t.Parallel()
			test(t, CLI(spec))
		})
	}
}
