package ovh_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func jsonReply(status int, body string) faults.Fault {
	return faults.Reply(status, "application/json", body)
}

func neverAnswer(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// atEveryRequest runs a test once for each request that it makes, with the fault on that one.
func atEveryRequest(t *testing.T, fault faults.Fault, test func(*world)) {
	t.Helper()
	for _, early := range []bool{false, true} {
		for n, hit := 0, true; hit; n++ {
			inWorld(t, ovhtest.Options{TaskDuration: time.Second, EarlyMembership: early}, func(w *world) {
				w.t.Logf("a fault on request %d, with early membership %t", n, early)
				rule := w.faults.Once(faults.Skip(n, faults.Any), fault).Optional() // The last one comes too late.
				test(w)
				hit = rule.Hits() > 0
			})
		}
	}
}

func TestOneFaultAtAnyRequestChangesNothing(t *testing.T) {
	for name, fault := range map[string]faults.Fault{
		"reset":         faults.Reset(),
		"lost reply":    faults.LoseReply(),
		"429":           faults.Status(http.StatusTooManyRequests),
		"Retry-After":   faults.RetryAfter(http.StatusTooManyRequests, 3),
		"500":           faults.Status(http.StatusInternalServerError),
		"HTML 408":      faults.HTML(http.StatusRequestTimeout),
		"HTML 404":      faults.HTML(http.StatusNotFound),
		"served, 504":   faults.Served(faults.HTML(http.StatusGatewayTimeout)),
		"served, cut":   faults.Served(jsonReply(http.StatusOK, `{"id":70`)),
		"served, empty": faults.Served(jsonReply(http.StatusOK, "")),
		"no answer":     neverAnswer,
	} {
		t.Run(name, func(t *testing.T) {
			atEveryRequest(t, fault, func(w *world) {
				w.ensure(project, adopt.Created)
				if err := w.read(project); err != nil {
					w.t.Fatal(err)
				}
				w.remove(project)
				w.expectWrites(2)
			})
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	for _, config := range []ovh.Config{keyConfig, oauth2Config} {
		atEveryRequest(t, faults.RetryAfter(http.StatusTooManyRequests, 4), func(w *world) {
			w.connect(config)
			w.ensure(block, adopt.Created)
			if w.faults.Count() > len(w.Requests()) && time.Since(w.started) < 4*time.Second {
				w.t.Errorf("done in %s, sooner than Retry-After", time.Since(w.started))
			}
		})
	}
}

// A 429 says that nothing was done, so an attachment that then appears is someone else's.
func TestThrottledAttachIsNotOurs(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.faults.Once(faults.Writes, func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
			w.Attach(vrack, member(project))
			faults.Status(http.StatusTooManyRequests)(rw, r, next)
		})
		w.ensure(project, adopt.Adopted)
		w.expectTasks(0)
	})
}

func TestOutageDuringATask(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		time.AfterFunc(5*time.Second, func() { w.faults.Outage(5 * time.Minute) })
		w.ensure(project, adopt.Created)
		w.expectWrites(1)
	})
}

func TestOnlyADefinite404IsAbsence(t *testing.T) {
	members := faults.PathContains("/cloudProject")
	for name, tc := range map[string]struct {
		match faults.Match
		fault faults.Fault
		want  string
	}{
		"clock's 404":      {faults.PathContains("/auth/time"), faults.Status(404), "reading OVHcloud's clock"},
		"unknown vRack":    {faults.PathContains("/vrack/"), faults.Status(404), "no such vRack"},
		"unknown route":    {members, faults.Status(404), "does not serve members of kind cloudProject"},
		"proxy's 404":      {members, faults.Reply(404, "text/plain", "404 page not found"), "answered 404"},
		"listed all along": {faults.PathContains("/cloudProject/"), faults.Status(404), "lists cloud project p1"},
		"401":              {members, faults.Status(401), "refused the credentials"},
		"403":              {members, faults.Status(403), "lack a permission"},
		"500":              {members, faults.Status(500), "500"},
		"code in the body": {members, jsonReply(403, `{"code":404,"message":"no"}`), "answered 403"},
		"not JSON":         {members, jsonReply(200, `[1,2]`), "not the expected JSON"},
		"empty list":       {faults.PathContains("/task"), jsonReply(200, ``), "not the expected JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, slow, func(w *world) {
				w.Attach(vrack, member(project))
				w.faults.Always(tc.match, tc.fault)
				for _, err := range []error{w.read(project), w.create(project), w.destroy(project)} {
					expectError(w.t, err, tc.want)
					if errors.Is(err, wait.ErrNotFound) {
						w.t.Errorf("read as absence: %v", err)
					}
				}
				if n := w.faults.Count(faults.Writes); n != 0 {
					w.t.Errorf("%d writes", n)
				}
			})
		})
	}
}

func TestRefusalsAreExplainedAndNotRetried(t *testing.T) {
	with := func(config ovh.Config, change func(*ovh.Config)) func(*world) {
		return func(w *world) {
			change(&config)
			w.connect(config)
		}
	}
	answer := func(body string) func(*world) {
		return func(w *world) { w.faults.Always(faults.Writes, jsonReply(http.StatusForbidden, body)) }
	}
	const queryID = "(query ID EU.ovhtest."
	for name, tc := range map[string]struct {
		spoil func(*world)
		is    error
		texts []string
	}{
		"unknown vRack":  {func(w *world) { w.RemoveVRack(vrack) }, ovh.ErrUnknownVRack, []string{`"pn-1000"`, queryID}},
		"expired vRack":  {func(w *world) { w.Expire(vrack) }, ovh.ErrExpired, []string{"Renew", queryID}},
		"expired member": {func(w *world) { w.Expire("p1") }, ovh.ErrExpired, []string{"460", queryID}},
		"IAM": {
			func(w *world) { w.Deny("vrack:apiovh:cloudProject/attach") },
			ovh.ErrDenied, []string{"POST /vrack/pn-1000/cloudProject", "IAM policy", queryID},
		},
		"IAM on tasks": {func(w *world) { w.Deny("vrack:apiovh:task/get") }, ovh.ErrDenied, []string{"GET /vrack/pn-1000/task", "IAM policy"}},
		"IAM's details": {
			answer(`{"message":"no","details":{"unauthorizedActionsByIAM":"a:b,c:d"}}`), ovh.ErrDenied, []string{"Allow a:b and c:d"},
		},
		"unknown 403": {answer(`{"class":"Client::Forbidden","message":"no"}`), ovh.ErrDenied, []string{"IAM policies and access rules"}},
		"token's scope": {
			answer(`{"message":"no","details":{"unauthorizedActionsByAuthentication":"a:b"}}`), ovh.ErrDenied, []string{"Allow a:b"},
		},
		"access rules": {
			func(w *world) { w.DenyCalls("POST /vrack") }, ovh.ErrDenied,
			[]string{"access rules include POST /vrack/pn-1000/cloudProject"},
		},
		"key":      {with(keyConfig, func(c *ovh.Config) { c.ApplicationKey = "x" }), ovh.ErrCredentials, []string{"OVH_APPLICATION_KEY"}},
		"secret":   {with(keyConfig, func(c *ovh.Config) { c.ApplicationSecret = "x" }), ovh.ErrCredentials, []string{"OVH_APPLICATION_SECRET"}},
		"consumer": {with(keyConfig, func(c *ovh.Config) { c.ConsumerKey = "x" }), ovh.ErrCredentials, []string{"OVH_CONSUMER_KEY"}},
		"revoked":  {func(w *world) { w.Revoke(true) }, ovh.ErrCredentials, []string{"consumer_key"}},
		"client":   {with(oauth2Config, func(c *ovh.Config) { c.ClientSecret = "x" }), ovh.ErrCredentials, []string{"invalid_client", "client_secret"}},
		"token":    {with(ovh.Config{Endpoint: endpoint}, func(c *ovh.Config) { c.AccessToken = "x" }), ovh.ErrCredentials, []string{"access_token"}},
	} {
		t.Run(name, func(t *testing.T) {
			inBothErrorForms(t, slow, func(w *world) {
				tc.spoil(w)
				expectIs(w.t, w.create(project), tc.is, tc.texts...)
				w.expectWithin(0)
				w.expectTasks(0)
			})
		})
	}
}

func TestUnknownMember(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.Terminate(member(project))
		expectError(w.t, w.create(project), "does not exist", "Check that cloud project p1 belongs to this account")
	})
}

func TestParallelCallsShareOneSession(t *testing.T) {
	for route, config := range map[string]ovh.Config{"/auth/time": keyConfig, "/oauth2/token": oauth2Config} {
		inWorld(t, ovhtest.Options{TaskDuration: time.Second, ClockSkew: -time.Hour}, func(w *world) {
			w.connect(config)
			var group sync.WaitGroup
			for i := range 50 {
				group.Go(func() {
					if err := w.create(ovh.Ref{VRack: vrack, Kind: ovh.CloudProject, Member: fmt.Sprint("p", i)}); err != nil {
						w.t.Error(err)
					}
				})
			}
			group.Wait()
			w.expectWrites(50)
			if n := w.faults.Count(faults.PathContains(route)); n != 1 {
				w.t.Errorf("%s was called %d times", route, n)
			}
		})
	}
}

func TestSessionIsRenewed(t *testing.T) {
	for _, config := range []ovh.Config{keyConfig, oauth2Config} {
		inBothErrorForms(t, ovhtest.Options{TaskDuration: 90 * time.Minute}, func(w *world) { // Longer than a token lives.
			w.connect(config)
			w.timeout = 2 * time.Hour
			w.faults.Once(faults.On("POST", "/vrack"), faults.Before(func() {
				w.ExpireTokens()
				w.Configure(func(o *ovhtest.Options) { o.ClockSkew = time.Hour })
			}))
			w.ensure(project, adopt.Created)
			w.expectTasks(1)
		})
	}
}

func TestAuthenticationObeysTheContext(t *testing.T) {
	for _, config := range []ovh.Config{keyConfig, oauth2Config} {
		inWorld(t, slow, func(w *world) {
			w.connect(config)
			w.faults.Always(faults.Any, neverAnswer)
			w.timeout = time.Second
			expectIs(w.t, w.create(project), context.DeadlineExceeded)
			w.expectWithin(time.Second)
		})
	}
}

func TestNamesStayData(t *testing.T) {
	for _, name := range []string{"a/b", "../task", "a?b=c", "a#b", "100%", "%2F", "a b", "é", "a/../../x", "%s"} {
		inWorld(t, ovhtest.Options{}, func(w *world) {
			odd := strings.ReplaceAll(name, "/", "_")
			w.AddVRack(odd)
			ref, err := ovh.NewRef(odd, ovh.CloudProject, name)
			if err != nil {
				w.t.Fatal(err)
			}
			w.ensure(ref, adopt.Created)
			w.remove(ref)
			want := "/vrack/" + url.PathEscape(odd) + "/cloudProject/" + url.PathEscape(name)
			if got := w.Writes()[1].Path; got != want {
				w.t.Errorf("detached %s, want %s", got, want)
			}
			if n := w.faults.Count(func(r faults.Request) bool { return len(r.Query) > 0 }); n != 0 {
				w.t.Errorf("%q became a query", name)
			}
		})
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	for _, config := range []ovh.Config{keyConfig, oauth2Config} {
		for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
			for _, match := range []faults.Match{faults.Any, faults.On("POST", "/vrack")} {
				inWorld(t, slow, func(w *world) {
					w.connect(config)
					w.faults.Once(match, faults.Redirect(status, "http://127.0.0.1:1/elsewhere"))
					expectError(w.t, w.create(project), "credentials go only to the configured")
					if n := w.faults.Count(faults.PathContains("/elsewhere")); n != 0 {
						w.t.Error("the redirect was followed")
					}
				})
			}
		}
	}
}

func TestOversizedReply(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.faults.Always(faults.PathContains("/task"), faults.Oversized(32<<20))
		expectIs(w.t, w.read(project), transport.ErrTooLarge, "32 MiB")
		w.expectWithin(0)
	})
}

func TestEchoedCredentialsAreRedacted(t *testing.T) {
	for _, config := range []ovh.Config{keyConfig, oauth2Config} {
		for _, status := range []int{http.StatusBadRequest, http.StatusBadGateway} {
			inWorld(t, slow, func(w *world) {
				w.connect(config)
				w.faults.Always(faults.PathContains("/vrack"), func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
					echo := r.Header.Get("Authorization") + r.Header.Get("X-Ovh-Consumer") + strings.Repeat("x", 5000)
					jsonReply(status, fmt.Sprintf(`{"message":%q}`, echo))(rw, r, next)
				})
				err := w.read(project)
				expectError(w.t, err, "(hidden)")
				if strings.Contains(err.Error(), "ovhtest-") || len(err.Error()) > 1300 {
					w.t.Errorf("the error is %v", err)
				}
			})
		}
	}
}

func TestMembers(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.faults.Once(faults.PathContains("/ip"), jsonReply(http.StatusOK, `["192.0.2.9", "192.0.2.16/28"]`))
		refs, err := w.client.Members(w.t.Context(), vrack, ovh.IPBlock)
		if err != nil || len(refs) != 2 || refs[0].Member != "192.0.2.16/28" || refs[1].Member != "192.0.2.9/32" {
			w.t.Errorf("got %v, %v", refs, err)
		}
		w.faults.Once(faults.PathContains("/legacyVrack"), faults.Status(http.StatusNotFound))
		if refs, err := w.client.Members(w.t.Context(), vrack, ovh.LegacyVRack); err != nil || len(refs) != 0 {
			w.t.Errorf("a kind that the endpoint lacks: got %v, %v", refs, err)
		}
		_, err = w.client.Members(w.t.Context(), "pn-404", ovh.IPBlock)
		expectIs(w.t, err, ovh.ErrUnknownVRack)
		_, err = w.client.Members(w.t.Context(), vrack, "task")
		expectError(w.t, err, "not a kind")
	})
}
