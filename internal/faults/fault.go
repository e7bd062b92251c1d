package faults

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
)

// Fault handles a request in the server's place. Only what it hands to next
// reaches the server.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Reply answers with a fixed response.
func Reply(code int, contentType, body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// Status answers with code and a short JSON message.
func Status(code int) Fault {
	return Reply(code, "application/json", fmt.Sprintf(`{"message":"injected fault: %s"}`, http.StatusText(code)))
}

// RetryAfter is Status with a Retry-After header.
func RetryAfter(code, seconds int) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		Status(code)(w, r, next)
	}
}

// HTML answers with the sort of page that a load balancer sends.
func HTML(code int) Fault {
	title := fmt.Sprintf("%d %s", code, http.StatusText(code))
	return Reply(code, "text/html", "<html><head><title>"+title+"</title></head><body><h1>"+title+"</h1></body></html>\n")
}

// Redirect sends the client to the same path and query under base.
func Redirect(code int, base string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Location", base+r.URL.RequestURI())
		w.WriteHeader(code)
	}
}

// Oversized answers 200 with a JSON object of more than size bytes, streamed
// with no Content-Length.
func Oversized(size int) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		Reply(http.StatusOK, "application/json", `{"padding":"`)(w, r, next)
		chunk := bytes.Repeat([]byte("x"), 64<<10)
		for sent := 0; sent < size; sent += len(chunk) {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
		_, _ = io.WriteString(w, `"}`)
	}
}

// Reset resets the connection.
func Reset() Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(http.ErrAbortHandler) // HTTP/2: reset the stream.
		}
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn()
		}
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0)
		}
		_ = conn.Close()
	}
}

// Served lets the server carry out the request, throws its reply away and
// applies fault: Served(HTML(504)) is a gateway that gave up too soon.
func Served(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		fault(w, r, next)
	}
}

// LoseReply resets the connection after the server has carried out the request.
func LoseReply() Fault { return Served(Reset()) }

// Before runs hook and then serves the request. Hooks run on the server's
// goroutine, so they report with t.Error, not t.Fatal.
func Before(hook func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		hook()
		next.ServeHTTP(w, r)
	}
}

// After runs hook once the server has answered and before the client hears of
// it. It buffers the reply, so it does not suit watches.
func After(hook func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		hook()
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}
}

// Gate holds requests until it is released. One whose client gives up first
// is dropped.
type Gate struct {
	arrived, released chan struct{}
	arrive, release   sync.Once
}

// NewGate returns a closed gate.
func NewGate() *Gate {
	return &Gate{arrived: make(chan struct{}), released: make(chan struct{})}
}

// Hold stops a request before the server sees it.
func (g *Gate) Hold() Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		Before(func() { g.wait(r) })(w, r, next)
	}
}

// HoldReply lets the server carry out a request and stops its reply.
func (g *Gate) HoldReply() Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		After(func() { g.wait(r) })(w, r, next)
	}
}

// Arrived is closed once the gate holds its first request.
func (g *Gate) Arrived() <-chan struct{} { return g.arrived }

// Release lets held and later requests through.
func (g *Gate) Release() { g.release.Do(func() { close(g.released) }) }

func (g *Gate) wait(r *http.Request) {
	g.arrive.Do(func() { close(g.arrived) })
	select {
	case <-g.released:
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}
