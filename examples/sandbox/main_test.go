package sandbox_test

import (
	"log"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
)

// TestMain stands in for the variables that the guide tells users to set.
func TestMain(m *testing.M) {
	cleanup, err := tfcli.IsolateProcess()
	if err != nil {
		log.Fatal(err)
	}
	defer cleanup()
	m.Run()
}
