package bundle_test

import (
	"strings"
	"testing"
)

func TestThePlanSaysWhatAnAdoptedCRDLoses(t *testing.T) {
	s := newSubject(t)
	s.deploy(crd("size", "count"))
	if warnings := s.plan(crd("size", "count", "weight")).Changes[0].Warnings; len(warnings) > 0 {
		t.Errorf("a new field gives the warnings %q", warnings)
	}
	if warnings := s.plan(crd("size")).Changes[0].Warnings; !strings.Contains(strings.Join(warnings, " "), "v1beta1 spec.count, v1 spec.count") {
		t.Errorf("the warnings are %q", warnings)
	}
}
