package ovhtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const (
	apiRoot   = "/1.0"
	tokenPath = "/oauth2/token" //nolint:gosec // A path, not a credential.

	statusExpired = 460
)

// call is a request whose body has been read.
type call struct {
	*http.Request
	body []byte
}

type reply struct {
	status int
	body   any
}

// route answers a call while the simulator is locked.
type route func(call) *reply

type errorBody struct {
	Class     string            `json:"class,omitempty"`
	Message   string            `json:"message"`
	ErrorCode string            `json:"errorCode,omitempty"`
	Details   map[string]string `json:"details,omitempty"`
}

func success(body any) *reply { return &reply{http.StatusOK, body} }

func failure(status int, class, message string) *reply {
	return &reply{status, errorBody{Class: class, Message: message}}
}

func coded(status int, code, message string) *reply {
	return &reply{status, errorBody{ErrorCode: code, Message: message}}
}

// classes are the API's names for its statuses.
var classes = map[int]string{
	http.StatusBadRequest: "Client::BadRequest",
	http.StatusForbidden:  "Client::Forbidden",
	http.StatusConflict:   "Client::Conflict",
}

// bare returns the reply as it is under Options.BareErrors.
func (r *reply) bare() *reply {
	body, isError := r.body.(errorBody)
	if !isError {
		return r
	}
	return failure(r.status, cmp.Or(body.Class, classes[r.status]), body.Message)
}

func badRequest(message string) *reply {
	return failure(http.StatusBadRequest, "Client::BadRequest", message)
}

func notFound(message string) *reply {
	return failure(http.StatusNotFound, "Client::NotFound", message)
}

func noSuchObject(parameter, value string) *reply {
	return notFound(fmt.Sprintf("The requested object (%s = %s) does not exist", parameter, value))
}

func noSuchService() *reply { return notFound("This service does not exist") }

func expiredService() *reply { return failure(statusExpired, "", "This service is expired") }

// ServeHTTP serves the API under /1.0 and OAuth2 tokens at /oauth2/token.
func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Simulator) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", s.serve(func(call) *reply { return notFound("Got an invalid (or empty) URL") }))
	mux.Handle("POST "+tokenPath, s.serve(s.issueToken))
	mux.Handle("GET "+apiRoot+"/auth/time", s.serve(s.serverTime))

	private := func(method, path string, next route) {
		mux.Handle(method+" "+apiRoot+path, s.serve(func(c call) *reply {
			if refusal := s.authenticate(c); refusal != nil {
				return refusal
			}
			return next(c)
		}))
	}
	private("GET", "/vrack", s.listVRacks)
	private("GET", "/cloud/project/{id}/vrack", s.projectVRack)
	private("GET", "/dedicated/server/virtualNetworkInterface/{id}", s.interfaceVRack)

	inVRack := func(method, path string, next route, actions ...string) {
		private(method, "/vrack/{vrack}"+path, func(c call) *reply {
			vrack := c.PathValue("vrack")
			if !slices.Contains(s.vracks, vrack) {
				return noSuchService()
			}
			if refusal := s.authorize(actions...); refusal != nil {
				return refusal
			}
			if s.expired[vrack] {
				return expiredService()
			}
			return next(c)
		})
	}
	inVRack("GET", "/task", s.listTasks, "vrack:apiovh:task/get")
	inVRack("GET", "/task/{id}", s.getTask, "vrack:apiovh:task/get")
	for name, k := range kinds {
		action := "vrack:apiovh:" + k.iam
		inVRack("GET", "/"+name, s.listMembers(name), action+"/get")
		inVRack("POST", "/"+name, s.attach(name), action+"/attach", k.product+":apiovh:vrack/attach")
		inVRack("GET", "/"+name+"/{id}", s.getMember(name), action+"/get")
		inVRack("DELETE", "/"+name+"/{id}", s.detach(name), action+"/detach")
	}
	return mux
}

func (s *Simulator) serve(answer route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		if r.Body != nil {
			var err error
			body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
		}
		logged := Request{Method: r.Method, Path: strings.TrimPrefix(r.URL.RequestURI(), apiRoot), Body: string(body)}
		s.locked(func() {
			out := answer(call{r, body})
			if s.opts.BareErrors {
				out = out.bare()
			}
			encoded, err := json.Marshal(out.body)
			if err != nil {
				panic(err) // Only this package's own types are encoded.
			}
			logged.Status, logged.Reply = out.status, string(encoded)
			s.requests = append(s.requests, logged)
			w.Header().Set("X-Ovh-QueryID", fmt.Sprintf("EU.ovhtest.%d", len(s.requests)))
		})
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(logged.Status)
		_, _ = io.WriteString(w, logged.Reply) // The client may have left.
	})
}
