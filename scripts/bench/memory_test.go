//go:build bench

package bench

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// largeMembers returns 10 MiB in 11 ConfigMaps. The text is random, so the state cannot compress it.
func largeMembers(seed byte) string {
	const count = 11
	random, raw := rand.NewChaCha8([32]byte{seed}), make([]byte, 10<<20/count*3/4)
	var text strings.Builder
	for i := range count {
		_, _ = random.Read(raw) // It never fails.
		fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: large-%d\ndata:\n  text: %q\n", i, base64.StdEncoding.EncodeToString(raw))
	}
	return text.String()
}

// BenchmarkMemory installs large members, and repairs them after someone has rewritten each.
func BenchmarkMemory(b *testing.B) {
	w := newRig(b).workspace(asBundle)
	w.setContent(largeMembers(1))
	w.must(os.WriteFile(filepath.Join(w.cli.Dir, "drift.yaml"), []byte(largeMembers(2)), 0o600))
	bundleHeading()
	bundleRow("11, of 10 MiB in all", "Install", w.run("apply"))
	bundleRow("11, of 10 MiB in all", "No-op plan", w.run("plan"))
	w.runTool("kubectl apply --server-side --force-conflicts -f drift.yaml")
	bundleRow("11, of 10 MiB in all", "Repair of drift in all", w.run("apply"))
}
