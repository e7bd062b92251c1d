package helm_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
)

func TestACRDDoesNotDifferByWhatTheServerOmits(t *testing.T) {
	f := setup(t)
	crd := f.Expand(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  preserveUnknownFields: false
  names: {plural: things, kind: Thing}
  versions:
    - {name: v1, served: true, storage: true, deprecated: false, schema: {openAPIV3Schema: {type: object, description: A thing}}}
`)
	f.Cluster.Apply(t, f.NS, crd)
	declare := func(crd string) {
		f.release(at(charttest.New("crds", "1.0.0", charttest.Files{"crds/things.yaml": crd}).Folder(t)))
	}
	declare(crd)
	f.Plan().ExpectNot("CRDs differ")
	declare(strings.Replace(crd, ", description: A thing", "", 1))
	f.Plan().Expect("CRDs differ")
}
