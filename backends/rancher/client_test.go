package rancher_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func (r *rig) look() error {
	_, err := r.resource("b", rancher.Spec{}).Backend.Find(r.ctx())
	return err
}

func TestBadConfigurationNamesTheSetting(t *testing.T) {
	t.Parallel()
	const address = "https://rancher.example"
	for _, c := range []struct {
		config rancher.Config
		want   string
	}{
		{rancher.Config{}, "RANCHER_URL"},
		{rancher.Config{APIURL: "rancher.example", TokenKey: "t"}, "api_url"},
		{rancher.Config{APIURL: "https://u:hunter2@rancher.example", TokenKey: "t"}, "no user or password"},
		{rancher.Config{APIURL: address}, "token_key"},
		{rancher.Config{APIURL: address, AccessKey: "a"}, "secret_key"},
		{rancher.Config{APIURL: address, TokenKey: "hunter2\nX: y"}, "token_key"},
		{rancher.Config{APIURL: address, TokenKey: "t", CACerts: "ca.pem"}, "ca_certs"},
		{rancher.Config{APIURL: address, TokenKey: "t", CACerts: "ca.pem", Insecure: true}, "ca_certs"},
	} {
		_, err := rancher.NewClient(c.config)
		expectError(t, err, c.want)
		equal(t, "quotes a secret", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain, func(o *ranchertest.Options) { o.TLS = true })
	token, ca := r.server.Token, r.server.CACert
	access, secret, _ := strings.Cut(token, ":")
	for _, c := range []struct {
		config rancher.Config
		want   string
	}{
		{rancher.Config{TokenKey: token + "\n", CACerts: ca}, "not found"},
		{rancher.Config{AccessKey: access, SecretKey: secret, Insecure: true}, "not found"},
		{rancher.Config{TokenKey: token}, "ca_certs"},
		{rancher.Config{TokenKey: "wrong", CACerts: ca}, "token_key"},
		{rancher.Config{AccessKey: access, SecretKey: "wrong", CACerts: ca}, "secret_key"},
	} {
		r.connect(c.config)
		err := r.look()
		expectError(t, err, c.want)
		equal(t, "absent", errors.Is(err, wait.ErrNotFound), c.want == "not found")
		equal(t, "transient", wait.IsTransient(err), false)
	}
}

func TestOnlyTheAPIsOwn404IsAbsence(t *testing.T) {
	each(t, everyMechanism, plain, func(t *testing.T, r *rig) {
		r.ensure("b")
		r.faults.ClearLog()
		must(t, r.look())
		for i := range r.faults.Count() {
			for _, fault := range []faults.Fault{
				faults.Reply(http.StatusNotFound, "text/plain", "default backend - 404"), faults.Status(http.StatusInternalServerError),
			} {
				r.faults.Once(faults.Skip(i, faults.Any), fault)
				if err := r.look(); err == nil || errors.Is(err, wait.ErrNotFound) {
					t.Errorf("a fault in request %d gave %v", i, err)
				}
			}
		}
	})
}

func TestCredentialsStayOnTheConfiguredHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain, func(o *ranchertest.Options) { o.PageSize = 1 })
	elsewhere := faults.Serve(t, http.NotFoundHandler())
	r.faults.Once(faults.Any, faults.Redirect(http.StatusTemporaryRedirect, elsewhere.URL))
	expectError(t, r.look(), "credentials go only to the configured")

	// Every link in every reply now names the other server.
	r.faults.Always(faults.Any, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.Host = strings.TrimPrefix(elsewhere.URL, "http://")
		next.ServeHTTP(w, req)
	})
	r.ensure("a")
	made := r.ensure("b")
	refs, err := r.client.Finished(r.ctx(), r.ID)
	must(t, err)
	equal(t, "listed", len(refs), 2)
	_, _, err = r.later(made, rancher.Metadata{}).Destroy(r.ctx(), made.Record)
	must(t, err)
	equal(t, "requests elsewhere", elsewhere.Count(), 0)
}

func TestRedirectDoesNotTurnADeleteIntoARead(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	made := r.ensure("b")
	r.faults.Once(faults.Writes, faults.Redirect(http.StatusFound, r.server.URL))
	_, _, err := r.later(made, rancher.Metadata{}).Destroy(r.ctx(), made.Record)
	expectError(t, err, "redirected", "api_url")
}

func TestOddRepliesAreRefusedWithoutBeingQuoted(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	echo := fmt.Sprintf(`{"type":"error","message":"bad token %s"}`, r.server.Token)
	for want, fault := range map[string]faults.Fault{
		"32 MiB":                  faults.Oversized(32 << 20),
		"not with the API's JSON": faults.Reply(http.StatusOK, "text/plain", r.server.Token),
		"not that cluster":        faults.Reply(http.StatusOK, "application/json", "{}"),
		"400 Bad Request":         faults.Reply(http.StatusBadRequest, "application/json", echo),
		"bad token (hidden)":      faults.Reply(http.StatusBadGateway, "application/json", echo),
	} {
		r.faults.Once(faults.Any, fault)
		err := r.look()
		expectError(t, err, want)
		equal(t, "quotes the token", strings.Contains(err.Error(), r.server.Token), false)
	}
}

func TestEndlessListIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, rke1, plain)
	r.faults.Always(faults.PathContains("etcdbackups"), faults.Reply(http.StatusOK, "application/json", `{"pagination":{"next":"/?marker=a"}}`))
	_, err := r.client.Finished(r.ctx(), r.ID)
	expectError(t, err, "limit of 1000 pages")
}

func TestNamesStayData(t *testing.T) {
	each(t, []setting{rke1, save}, plain, func(t *testing.T, r *rig) {
		r.ensure("b")
		for _, name := range []string{"", "..", "b/", "x/../b", "b?limit=1", "b#", "%62", "b ", "B", "a:b", strings.Repeat("b", 64)} {
			if _, err := rancher.ParseID(r.ID + ":" + name); err == nil {
				t.Errorf("the name %q was accepted", name)
			}
			if _, err := rancher.ParseID(name + ":b"); err == nil {
				t.Errorf("the cluster %q was accepted", name)
			}
			// Even unchecked, it reaches no other object.
			for _, ref := range []rancher.Ref{{ClusterID: r.ID, Name: name}, {ClusterID: r.ID + "/" + name, Name: "b"}} {
				if found, err := r.client.Backup(ref, rancher.Spec{}).Find(r.ctx()); err == nil && found.Marker != (adopt.Marker{}) {
					t.Errorf("%q found %s", ref, found.Value.Ref)
				}
			}
		}
	})
}
