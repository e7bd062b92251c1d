package history_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

const administrator = "the administrator"

// newUsers returns, for each user, a way to the cluster that adds their credentials.
// All histories share its connection.
func newUsers(t *testing.T, c *kubetest.Cluster) map[string]http.Handler {
	may := func(resources []string, verbs ...string) kubetest.Access {
		return c.User(t, "", rbacv1.PolicyRule{APIGroups: []string{"", "apps"}, Resources: resources, Verbs: verbs})
	}
	all := []string{"configmaps", "services", "deployments", "namespaces", "secrets"}
	users := map[string]http.Handler{}
	for user, access := range map[string]kubetest.Access{
		administrator:                c.Access,
		"a user who may not list":    may(all, "get", "create", "patch", "delete"),
		"a user who may not delete":  may(all, "get", "list", "watch", "create", "patch"),
		"a user who may use no keys": may(all[:4], "get", "list", "watch", "create", "patch", "delete"),
	} {
		host := answer(url.Parse(access.Host))
		users[user] = &httputil.ReverseProxy{
			Transport:    answer(rest.TransportFor(access.RESTConfig())),
			Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(host) },
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		}
	}
	return users
}

// mishap is what goes wrong at one write of an apply.
type mishap string

const (
	refused      mishap = "refused"
	replyLost    mishap = "its reply is lost"
	interrupted  mishap = "interrupted at the next request"
	killedBefore mishap = "killed before it"
	killedAfter  mishap = "killed after it"
)

// conditions are those of one plan and apply.
type conditions struct {
	user           string
	mishap         mishap
	atWrite        int
	unknownContent bool // Whether the content of bundles is unknown at plan.
	meddling       bool // Whether a stranger acts between plan and apply.
}

var calm = conditions{user: administrator}

func (c conditions) String() string {
	s := "as " + c.user
	if c.mishap != "" {
		s += fmt.Sprintf(", write %d: %s", c.atWrite, c.mishap)
	}
	if c.unknownContent {
		s += ", with unknown content"
	}
	return s
}

// network is between one provider process and the cluster.
type network struct {
	conditions
	proxy  *faults.Proxy
	cancel context.CancelFunc

	mu     sync.Mutex // Held during a write, so that none is still on its way when the process has ended.
	writes int
	dead   bool
}

// start starts a provider process.
func (h *history) start(w *workspace, c conditions) (context.Context, process, *network) {
	ctx, cancel := context.WithTimeout(h.t.Context(), 3*time.Minute)
	n := &network{conditions: c, proxy: faults.Serve(h.t, h.users[c.user]), cancel: cancel}
	n.proxy.Always(faults.Writes, n.write).Optional()
	return ctx, startProvider(ctx, n.proxy.URL, w.owner), n
}

func (n *network) write(w http.ResponseWriter, r *http.Request, next http.Handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r = r.WithContext(context.WithoutCancel(r.Context()))
	kill := func() { n.dead = true; n.cancel() }
	if n.writes++; n.writes == n.atWrite && n.mishap == killedBefore {
		kill()
	}
	if n.writes == n.atWrite+1 && n.mishap == interrupted {
		n.cancel()
	}
	switch {
	case n.dead, n.writes == n.atWrite && n.mishap == refused:
		faults.Status(http.StatusForbidden)(w, r, next)
	case n.writes != n.atWrite:
		next.ServeHTTP(w, r)
	case n.mishap == replyLost:
		faults.Served(faults.HTML(http.StatusGatewayTimeout))(w, r, next)
	case n.mishap == interrupted:
		n.proxy.Once(faults.Any, faults.Before(n.cancel)).Optional()
		next.ServeHTTP(w, r)
	default:
		faults.After(kill)(w, r, next)
	}
}

func (n *network) killed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.dead
}

// stop ends the process, and returns how many writes it sent.
func (n *network) stop() int {
	n.mu.Lock()
	n.dead = true
	writes := n.writes
	n.mu.Unlock()
	n.cancel()
	n.proxy.Close()
	return writes
}
