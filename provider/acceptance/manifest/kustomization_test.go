package manifest_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
)

func TestAKustomizationThatHangsEndsWithItsPlan(t *testing.T) {
	for name, stop := range map[string]func(*tfcli.Job){
		"interrupted": func(plan *tfcli.Job) {
			plan.Interrupt()
			plan.Wait().ExpectFailure().ExpectNot("crashed")
		},
		"killed": func(plan *tfcli.Job) { plan.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := tfcli.New(t)
			asked, hungUp := make(chan struct{}), make(chan struct{})
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				close(asked)
				<-r.Context().Done()
				close(hungUp)
			}))
			t.Cleanup(server.Close)
			w.Write("kustomization.yaml", "resources: ["+server.URL+"/web.yaml]")
			w.Config(`data "ensure_kubernetes_kustomization" "web" { path = path.module }`)
			plan := w.Start("plan")
			plan.Await(asked)
			stop(plan)
			<-hungUp
		})
	}
}
