package pulumi_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"terraform-provider-ensure/internal/proc"
	"terraform-provider-ensure/internal/tfcli"
)

// Pulumi ends its bridge with a signal, and the bridge does not stop its provider.
// A shell stands in for the bridge here, so this test needs no Pulumi.
func TestTheProviderEndsWithItsParent(t *testing.T) {
	tfcli.SkipIfShort(t)
	provider, err := tfcli.ProviderBinary()
	check(t, err)
	output, input, err := os.Pipe()
	check(t, err)
	defer output.Close()
	cmd := exec.Command("sh", "-c", `sh -c 'echo $$; exec "$0"' "$0" & wait`, provider)
	// Every client of the plugin protocol sets this public value.
	cmd.Env = append(tfcli.CleanEnv(t.TempDir()), "TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2")
	cmd.Stdout = input
	parent, err := proc.Start(cmd)
	check(t, err)
	defer parent.Kill()
	check(t, input.Close())
	var id int
	var handshake string
	_, err = fmt.Fscan(output, &id, &handshake)
	check(t, err)

	check(t, cmd.Process.Kill())
	check(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the provider still has its output open: %v", err)
		check(t, syscall.Kill(id, syscall.SIGKILL))
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
