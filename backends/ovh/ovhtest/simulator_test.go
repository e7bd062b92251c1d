package ovhtest_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ovh/go-ovh/ovh"

	"terraform-provider-ensure/backends/ovh/ovhtest"
)

// client is OVHcloud's own, built so that it reads no ambient credentials.
func client(t *testing.T, endpoint string, transport http.RoundTripper) *ovh.Client {
	t.Helper()
	c := &ovh.Client{
		AppKey: ovhtest.ApplicationKey, AppSecret: ovhtest.ApplicationSecret, ConsumerKey: ovhtest.ConsumerKey,
		Client: &http.Client{Transport: transport},
	}
	if err := c.SetEndpoint(endpoint); err != nil {
		t.Fatal(err)
	}
	return c
}

type inMemory struct{ http.Handler }

func (h inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w.Result(), nil
}

func status(err error) int {
	if apiErr, ok := errors.AsType[*ovh.APIError](err); ok {
		return apiErr.Code
	} else if err != nil {
		return 0
	}
	return http.StatusOK
}

func TestSignatures(t *testing.T) {
	server := ovhtest.Start(ovhtest.Options{ClockSkew: time.Hour})
	defer server.Close()
	target, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	keepsHost := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer keepsHost.Close()
	forwardsHost := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
	}})
	defer forwardsHost.Close()
	server.Attach(ovhtest.VRack, ovhtest.Member{Kind: "ip", ID: "192.0.2.0/28"})

	const path = "/vrack/pn-1000/ip/192.0.2.0%2F28"
	for _, root := range []string{server.URL, keepsHost.URL, forwardsHost.URL} {
		var block struct{ Gateway string }
		if err := client(t, root+"/1.0", nil).Get(path, &block); err != nil || block.Gateway != "192.0.2.14" {
			t.Errorf("through %s: %+v, %v", root, block, err)
		}
		wrong := client(t, root+"/1.0", nil)
		wrong.AppSecret = "wrong"
		if got := status(wrong.Get(path, nil)); got != http.StatusBadRequest {
			t.Errorf("a wrong secret through %s: status %d", root, got)
		}
	}
}

func TestTaskLifeCycle(t *testing.T) {
	for _, tc := range []struct {
		name    string
		opts    ovhtest.Options
		outcome ovhtest.Outcome
		want    []string // task status and the member's HTTP status, every two seconds
	}{
		{"404 at the end", ovhtest.Options{}, ovhtest.Done, []string{"init 404", "todo 404", "doing 404", "doing 404", "doing 404", " 200"}},
		{"done stays", ovhtest.Options{KeepFinished: time.Hour}, ovhtest.Done, []string{"init 404", "todo 404", "doing 404", "doing 404", "doing 404", "done 200"}},
		{"early, then cancelled", ovhtest.Options{KeepFinished: time.Hour, EarlyMembership: true}, ovhtest.Cancelled, []string{"init 200", "todo 200", "doing 200", "doing 200", "doing 200", "cancelled 404"}},
		{"vanished", ovhtest.Options{KeepFinished: time.Hour}, ovhtest.Vanished, []string{"init 404", "todo 404", "doing 404", "doing 404", "doing 404", " 404"}},
		{"late", ovhtest.Options{MembershipLag: time.Second}, ovhtest.Done, []string{"init 404", "todo 404", "doing 404", "doing 404", "doing 404", " 404", " 200"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tc.opts.TaskDuration = 10 * time.Second
				sim := ovhtest.New(tc.opts)
				sim.NextTasks(tc.outcome)
				c := client(t, "http://127.0.0.1/1.0", inMemory{sim})
				body := map[string]string{"project": "p"}
				var submitted struct{ ID int64 }
				if err := c.Post("/vrack/pn-1000/cloudProject", body, &submitted); err != nil {
					t.Fatal(err)
				}
				if got := status(c.Post("/vrack/pn-1000/cloudProject", body, nil)); got != http.StatusConflict {
					t.Errorf("a second attach: status %d", got)
				}
				var got []string
				for range tc.want {
					var task struct{ Status string }
					if err := c.Get(fmt.Sprint("/vrack/pn-1000/task/", submitted.ID), &task); err != nil && status(err) != http.StatusNotFound {
						t.Fatal(err)
					}
					got = append(got, fmt.Sprint(task.Status, " ", status(c.Get("/vrack/pn-1000/cloudProject/p", nil))))
					time.Sleep(2 * time.Second)
				}
				if !slices.Equal(got, tc.want) {
					t.Errorf("got %q, want %q", got, tc.want)
				}
			})
		})
	}
}
