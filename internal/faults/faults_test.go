package faults_test

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

// start proxies a TLS backend that echoes, and at /stream sends a line and stays open.
func start(t *testing.T) (p *faults.Proxy, served *atomic.Int64) {
	t.Helper()
	served = new(atomic.Int64)
	backend := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s\n", r.RequestURI, body)
		if r.URL.Path == "/stream" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}))
	t.Cleanup(backend.Close)
	return faults.NewTLSProxy(t, backend.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: backend.Certificate().Raw})), served
}

// post describes the reply in one line.
func post(ctx context.Context, p *faults.Proxy) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, p.URL+"/a%2Fb?x=1", strings.NewReader("hello"))
	response, err := p.Client().Transport.RoundTrip(request)
	if err != nil {
		return "no reply"
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d [%s%s] %s", response.StatusCode, response.Header.Get("Retry-After"), response.Header.Get("Location"), body)
}

const echo = "200 [] /a%2Fb?x=1 hello\n"

func TestFaults(t *testing.T) {
	for name, test := range map[string]struct {
		fault  faults.Fault
		reply  string
		served int64
	}{
		"status":      {faults.Status(503), "503 [] {", 0},
		"retry after": {faults.RetryAfter(429, 2), "429 [2] {", 0},
		"html":        {faults.HTML(502), "502 [] <html>", 0},
		"redirect":    {faults.Redirect(307, "/else"), "307 [/else/a%2Fb?x=1]", 0},
		"oversized":   {faults.Oversized(1 << 17), `200 [] {"padding":"` + strings.Repeat("x", 1<<17), 0},
		"reset":       {faults.Reset(), "no reply", 0},
		"lost reply":  {faults.LoseReply(), "no reply", 1},
		"late 504":    {faults.Served(faults.HTML(504)), "504", 1},
		"after":       {faults.After(func() {}), echo, 1},
	} {
		t.Run(name, func(t *testing.T) {
			p, served := start(t)
			p.Once(faults.Writes, test.fault)
			if got := post(t.Context(), p); !strings.HasPrefix(got, test.reply) || served.Load() != test.served {
				t.Errorf("got %.80q with %d served", got, served.Load())
			}
			if got := post(t.Context(), p); got != echo {
				t.Errorf("afterwards got %.80q", got)
			}
			if got := fmt.Sprint(p.Requests()); got != "[POST /a%2Fb?x=1 POST /a%2Fb?x=1]" {
				t.Errorf("logged %s", got)
			}
		})
	}
}

func TestFirstLiveRuleApplies(t *testing.T) {
	p, _ := start(t)
	p.Always(faults.Method(http.MethodGet), faults.Status(400)).Optional()
	p.Times(2, faults.Skip(1, faults.Any), faults.Status(500))
	rule := p.Always(faults.On(http.MethodPost, "%2F"), faults.Status(503))
	var codes []string
	for i := range 5 {
		if i == 4 {
			rule.Clear()
		}
		codes = append(codes, post(t.Context(), p)[:3])
	}
	if got := fmt.Sprint(codes, rule.Hits()); got != "[503 500 500 503 200] 2" {
		t.Error(got)
	}
}

// recorder keeps the errors that would fail a test.
type recorder struct {
	testing.TB
	errors []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.errors = append(r.errors, fmt.Sprintf(format, args...))
}

func TestARuleThatNeverFiresFailsItsTest(t *testing.T) {
	r := &recorder{}
	t.Run("proxy", func(t *testing.T) {
		r.TB = t
		p := faults.Serve(r, http.NotFoundHandler())
		p.Once(faults.Writes, faults.Status(503))
		p.Always(faults.Watches, faults.Status(503)).Optional()
		p.Always(faults.Watches, faults.Status(503))
		post(t.Context(), p)
		p.Clear()
	})
	if len(r.errors) != 1 || !strings.HasPrefix(r.errors[0], "faults_test.go:") {
		t.Errorf("the errors are %q", r.errors)
	}
}

func TestGates(t *testing.T) {
	for servedWhileHeld, hold := range []func(*faults.Gate) faults.Fault{(*faults.Gate).Hold, (*faults.Gate).HoldReply} {
		p, served := start(t)
		gate, reply := faults.NewGate(), make(chan string)
		p.Once(faults.Any, hold(gate))
		go func() { reply <- post(t.Context(), p) }()
		<-gate.Arrived()
		if got := served.Load(); got != int64(servedWhileHeld) {
			t.Errorf("%d served while held, want %d", got, servedWhileHeld)
		}
		gate.Release()
		if got := <-reply; got != echo {
			t.Errorf("got %q", got)
		}
	}
}

func TestDownCutsStreams(t *testing.T) {
	p, _ := start(t)
	response, err := p.Client().Get(p.URL + "/stream")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	if _, err := stream.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	up := p.Down()
	if _, err := io.ReadAll(stream); err == nil {
		t.Error("the stream ended cleanly")
	}
	if got := post(t.Context(), p); got != "no reply" {
		t.Errorf("while down got %q", got)
	}
	up()
	if got := post(t.Context(), p); got != echo {
		t.Errorf("afterwards got %q", got)
	}
}
