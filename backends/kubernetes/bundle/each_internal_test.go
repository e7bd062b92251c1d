package bundle

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

// The server answers nothing until the last member has had its turn.
func TestASlowServerGetsNoMoreRequestsAtOnce(t *testing.T) {
	t.Parallel()
	server := faults.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"ns","uid":"1","resourceVersion":"1"}}`)
	}))
	gate := faults.NewGate()
	server.Always(faults.Any, gate.Hold())
	client, err := api.New(api.Config{Host: server.URL, CACertificate: string(server.CACert)})
	if err != nil {
		t.Fatal(err)
	}
	members := make([]*member, 2*concurrency+1)
	for i := range members {
		members[i] = &member{ref: object.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "ns", Name: "web"}}
	}
	var started atomic.Int64
	err = each(t.Context(), members, func(ctx context.Context, m *member) error {
		if started.Add(1) == int64(len(members)) {
			if open := server.Count(); open > concurrency {
				t.Errorf("%d requests are open, want at most %d", open, concurrency)
			}
			gate.Release()
		}
		_, err := client.Get(ctx, m.ref)
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
