package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

// These tests are about replies that a healthy API server does not give.

const webJSON = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web","namespace":"ns","uid":"1","resourceVersion":"5"}}`

var web = object.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "ns", Name: "web"}

func answer(body string) faults.Fault { return faults.Reply(http.StatusOK, "application/json", body) }

// serve starts a server that answers every request with the Deployment.
func serve(t *testing.T) *faults.Proxy {
	t.Helper()
	t.Parallel()
	return faults.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(webJSON)(w, r, nil) }))
}

func connect(t *testing.T, server *faults.Proxy, c Config) *Client {
	t.Helper()
	c.Host, c.CACertificate = server.URL, string(server.CACert)
	client, err := New(c)
	must(t, err)
	return client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAHangingGroupStallsNoOther(t *testing.T) {
	server := serve(t)
	gate := faults.NewGate()
	server.Once(faults.PathContains("slow.example.com"), gate.Hold())
	server.Always(faults.Any, answer(`{"resources":[{"name":"widgets","kind":"Widget","verbs":["get"]}]}`))
	client := connect(t, server, Config{})
	lookUp := func(ctx context.Context, group string) error {
		_, err := client.ExactKind(ctx, object.Ref{APIVersion: group + ".example.com/v1", Kind: "Widget"})
		return err
	}
	hanging, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- lookUp(hanging, "slow") }()
	<-gate.Arrived()

	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	defer stop()
	must(t, lookUp(ctx, "fast"))
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled lookup gave %v", err)
	}
	must(t, lookUp(ctx, "slow"))
}

func TestAnOddWatchEventIsNotADeletion(t *testing.T) {
	for _, event := range []string{`{}`, `{"type":"MODIFIED"}`, `{"type":"DELETED","object":{}}`, `{"type":"DELETED","object":{"apiVersion":"apps/v1","kind":"Deployment"}}`} {
		t.Run(event, func(t *testing.T) {
			server := serve(t)
			server.Once(faults.Watches, answer(event+"\n"))
			client := connect(t, server, Config{})
			o, err := client.Get(t.Context(), web)
			must(t, err)
			watcher := client.Watch(t.Context(), o)
			defer watcher.Close()
			<-watcher.Wake()
			_, err = watcher.Next(t.Context())
			if reads := server.Count(faults.Not(faults.Watches)); err != nil || reads != 2 {
				t.Errorf("got %v after %d reads; want the object, from a second read", err, reads)
			}
		})
	}
}

func TestAListSurvivesAnExpiredTokenAndATooLargePage(t *testing.T) {
	page := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		to := 50
		var list unstructured.UnstructuredList
		list.SetKind("PodList")
		if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > 0 && from+min(limit, 30) < to {
			to = from + min(limit, 30)
			list.SetContinue(strconv.Itoa(to))
		}
		for i := from; i < to; i++ {
			list.Items = append(list.Items, unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": strconv.Itoa(i)}}})
		}
		_ = json.NewEncoder(w).Encode(&list)
	}
	for name, arrange := range map[string]func(*faults.Proxy){
		"expired": func(p *faults.Proxy) {
			p.Once(faults.Skip(1, faults.Any), faults.Reply(http.StatusGone, "application/json",
				`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}`))
		},
		"too large": func(p *faults.Proxy) {
			p.Always(func(r faults.Request) bool { return r.Query.Get("limit") == "500" }, faults.Oversized(33<<20))
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t)
			arrange(server)
			server.Always(faults.Any, page)
			items, err := connect(t, server, Config{}).List(t.Context(), Pods, "ns", "")
			if err != nil || len(items) != 50 || object.RefOf(items[49].Object).String() != "Pod 49" {
				t.Errorf("got %d items, %v", len(items), err)
			}
		})
	}
}

func TestAnotherReplyIsNotAnEmptyList(t *testing.T) {
	if _, err := connect(t, serve(t), Config{}).List(t.Context(), Pods, "ns", ""); !wait.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

func TestAWriteErrorIsNotCutBeforeSecretsAreHidden(t *testing.T) {
	server := serve(t)
	secret := strings.Repeat("s3cret", 500)
	server.Once(faults.Writes, faults.Reply(500, "application/json", fmt.Sprintf(`{"message":"a webhook saw %s"}`, secret)))
	_, err := connect(t, server, Config{}).Create(t.Context(), web, nil, WriteOptions{})
	if text := redact.New(secret).Text(fmt.Sprint(err)); !strings.HasSuffix(text, "a webhook saw (hidden)") {
		t.Error(text)
	}
}

func TestAKindIsTheResourceThatCanBeRead(t *testing.T) {
	server := serve(t)
	server.Always(faults.Any, answer(`{"resources":[{"name":"processed","kind":"Template","verbs":["create"]},
		{"name":"templates","kind":"Template","verbs":["create","get"]},{"name":"rendered","kind":"Template","verbs":["create"]}]}`))
	client := connect(t, server, Config{})
	for _, lookup := range []string{"first", "cached"} {
		if k, err := client.ExactKind(t.Context(), object.Ref{APIVersion: "example.com/v1", Kind: "Template"}); k.Resource != "templates" {
			t.Errorf("the %s lookup gave %+v, %v", lookup, k, err)
		}
	}
}

func TestAnErrorThatWouldOnlyRepeatIsNotTransient(t *testing.T) {
	server := serve(t)
	client := connect(t, server, Config{})
	for message, transient := range map[string]bool{
		"etcdserver: request is too large": false,
		"rpc error: code = ResourceExhausted desc = trying to send message larger than max (2200000 vs. 2097152)": false,
		"failed to create typed live object (ns/w; example.com/v1, Kind=Widget): .spec.size: expected string":     false,
		"failed to prune fields: failed add back owned items: .spec.mode: field not declared in schema":           false,
		".spec.mode: field not declared in schema":                                                                false,
		"etcdserver: request timed out": true,
		"failed to prune fields: conversion webhook for example.com/v1, Kind=Widget failed: connection refused": true,
		`Internal error occurred: failed calling webhook "w": etcdserver: request is too large`:                 true,
	} {
		server.Once(faults.Writes, faults.Reply(500, "application/json",
			fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":500,"message":%q}`, message)))
		if _, err := client.Create(t.Context(), web, nil, WriteOptions{}); wait.IsTransient(err) != transient || !strings.Contains(fmt.Sprint(err), message) {
			t.Errorf("got %v, want it to be transient: %t", err, transient)
		}
	}
	server.Once(faults.Writes, faults.Status(http.StatusNotImplemented))
	if _, err := client.Create(t.Context(), web, nil, WriteOptions{}); err == nil || wait.IsTransient(err) {
		t.Errorf("a 501 gave %v", err)
	}
}
