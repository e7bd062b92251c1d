package embedded_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/embedded"
)

func TestAMistypedKeyIsNotBlamedOnBefore(t *testing.T) {
	s := newShared(t, "")
	s.Exists = false
	if _, err := s.try("p", embedded.Block{Name: "p", Text: "a", Before: "forward"}); err == nil || !strings.Contains(err.Error(), "no such key") {
		t.Errorf("got %v", err)
	}
}
