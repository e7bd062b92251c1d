package ovh_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
)

const (
	endpoint = "http://127.0.0.1/1.0" // Never dialled.
	vrack    = ovhtest.VRack
	other    = ovhtest.OtherVRack
)

var (
	project = ovh.Ref{VRack: vrack, Kind: ovh.CloudProject, Member: "p1"}
	nic     = ovh.Ref{VRack: vrack, Kind: ovh.ServerInterface, Member: "6f1c2b1e-8d0a-4c57-9a53-2f6e7b0c9d41"}
	server  = ovh.Ref{VRack: vrack, Kind: ovh.Server, Member: "ns1.ip-192-0-2.eu"}
	block   = ovh.Ref{VRack: vrack, Kind: ovh.IPBlock, Member: "192.0.2.0/28"}
	block6  = ovh.Ref{VRack: vrack, Kind: ovh.IPv6Block, Member: "2001:db8::/56"}

	everyKind = []ovh.Ref{
		project, server, nic, block, block6,
		{VRack: vrack, Kind: ovh.LoadBalancer, Member: "loadbalancer-1"},
		{VRack: vrack, Kind: ovh.DedicatedCloud, Member: "pcc-1"},
		{VRack: vrack, Kind: ovh.CloudConnect, Member: "0b7e6a52-3c1d-4f8e-b2a9-5d4c3e2f1a0b"},
		{VRack: vrack, Kind: ovh.VRackServices, Member: "vrs-1"},
		{VRack: vrack, Kind: ovh.LegacyVRack, Member: "vrack1"},
	}

	keyConfig = ovh.Config{
		Endpoint:       endpoint,
		ApplicationKey: ovhtest.ApplicationKey, ApplicationSecret: ovhtest.ApplicationSecret, ConsumerKey: ovhtest.ConsumerKey,
	}
	oauth2Config = ovh.Config{
		Endpoint: endpoint, TokenURL: "http://127.0.0.1/oauth2/token",
		ClientID: ovhtest.ClientID, ClientSecret: ovhtest.ClientSecret,
	}
)

func member(ref ovh.Ref) ovhtest.Member {
	return ovhtest.Member{Kind: string(ref.Kind), ID: ref.Member}
}

// world is a simulator and a client, joined in memory and on a fake clock.
type world struct {
	*ovhtest.Simulator
	t       *testing.T
	faults  *faults.Injector
	client  *ovh.Client
	started time.Time

	ifExists adopt.IfExists
	region   string
	timeout  time.Duration
}

func inWorld(t *testing.T, opts ovhtest.Options, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Simulator: ovhtest.New(opts), t: t, started: time.Now(), ifExists: adopt.Adopt, timeout: time.Hour}
		w.faults = faults.New(t, w.Simulator)
		w.connect(keyConfig)
		test(w)
	})
}

// inBothErrorForms runs a test against errors with a code, and errors without.
func inBothErrorForms(t *testing.T, opts ovhtest.Options, test func(*world)) {
	t.Helper()
	for name, bare := range map[string]bool{"coded": false, "bare": true} {
		opts.BareErrors = bare
		t.Run(name, func(t *testing.T) { inWorld(t, opts, test) })
	}
}

func (w *world) connect(config ovh.Config) {
	w.t.Helper()
	var err error
	w.client, err = ovh.NewClientOn(config, w)
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	defer func() {
		if p := recover(); p == http.ErrAbortHandler { //nolint:errorlint // A panic's value.
			resp, err = nil, errors.Join(errors.New("connection reset"), req.Context().Err())
		} else if p != nil {
			panic(p)
		}
	}()
	served := httptest.NewRequestWithContext(req.Context(), req.Method, req.URL.String(), req.Body)
	served.Header = req.Header
	reply := httptest.NewRecorder()
	w.faults.ServeHTTP(reply, served)
	return reply.Result(), nil
}

func (w *world) resource(ref ovh.Ref) (context.Context, adopt.Resource[ovh.Membership]) {
	ctx, cancel := context.WithTimeout(w.t.Context(), w.timeout)
	w.t.Cleanup(cancel)
	return ctx, adopt.Resource[ovh.Membership]{
		Backend: w.client.Attachment(ref, w.region), Traits: adopt.Traits{Markerless: true},
		Policy: adopt.Policy{IfExists: w.ifExists, OnDestroy: adopt.Delete}, Ledger: &adopt.Ledger{},
	}
}

var record = adopt.Record{Claim: "claim", Origin: adopt.Created}

// create returns only an error, and requires that nothing is recorded with one.
func (w *world) create(ref ovh.Ref) error {
	w.t.Helper()
	ctx, r := w.resource(ref)
	result, err := r.Create(ctx)
	if err != nil && result.Keep {
		w.t.Errorf("a failed create is recorded: %v", err)
	}
	return err
}

func (w *world) read(ref ovh.Ref) error {
	ctx, r := w.resource(ref)
	_, err := r.Read(ctx, record)
	return err
}

func (w *world) destroy(ref ovh.Ref) error {
	ctx, r := w.resource(ref)
	_, _, err := r.Destroy(ctx, record)
	return err
}

// ensure requires Create to succeed, and its success to be true when it returns.
func (w *world) ensure(ref ovh.Ref, origin adopt.Origin) ovh.Membership {
	w.t.Helper()
	ctx, r := w.resource(ref)
	result, err := r.Create(ctx)
	if err != nil || result.Record.Origin != origin {
		w.t.Fatalf("got origin %q and error %v, want %q", result.Record.Origin, err, origin)
	}
	w.expectIn(ref.VRack, ref)
	return result.Object.Value
}

// remove is ensure for Destroy.
func (w *world) remove(ref ovh.Ref) {
	w.t.Helper()
	if err := w.destroy(ref); err != nil {
		w.t.Fatal(err)
	}
	w.expectIn("", ref)
}

func (w *world) expectIn(vrack string, ref ovh.Ref) {
	w.t.Helper()
	if got := w.Holder(member(ref)); got != vrack {
		w.t.Fatalf("%s is in %q, want %q", ref.Member, got, vrack)
	}
}

// expectTasks counts the writes that the API accepted.
func (w *world) expectTasks(want int) {
	w.t.Helper()
	got := 0
	for _, write := range w.Writes() {
		if write.Status == http.StatusOK {
			got++
		}
	}
	if got != want {
		w.t.Fatalf("%d tasks were started, want %d: %v", got, want, w.Writes())
	}
}

func (w *world) expectWrites(want int) {
	w.t.Helper()
	if got := w.Writes(); len(got) != want {
		w.t.Fatalf("%d writes, want %d: %v", len(got), want, got)
	}
}

// expectWithin bounds the fake time since the world began.
func (w *world) expectWithin(limit time.Duration) {
	w.t.Helper()
	if took := time.Since(w.started); took > limit {
		w.t.Fatalf("took %s, want %s at most", took, limit)
	}
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("the error lacks %q: %v", text, err)
		}
	}
}

func expectIs(t *testing.T, err, target error, texts ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got %v, want %v", err, target)
	}
	expectError(t, err, texts...)
}
