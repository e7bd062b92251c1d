package fetch_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/chart/fetch"
)

const password = "hunter2-hunter2"

var login = charttest.Options{Username: "me", Password: password, TLS: true}

func app(version string) charttest.Files { return charttest.New("app", version, nil) }

func serve(t *testing.T, options charttest.Options, versions ...string) *charttest.Server {
	s := charttest.Serve(t, options)
	for _, version := range append(versions, "1.0.0") {
		s.Publish(t, app(version))
	}
	return s
}

// protocol is one way to reach a server's charts.
type protocol struct {
	isOCI bool
	// What the paths of its requests contain.
	listing, archive string
}

func (p protocol) source(s *charttest.Server) fetch.Source {
	source := fetch.Source{Repository: s.URL, Chart: "app", Access: fetch.Access{CAFile: s.CAFile, PlainHTTP: s.CAFile == ""}}
	if p.isOCI {
		source.Repository = s.Registry
	}
	return source
}

func eachProtocol(t *testing.T, test func(*testing.T, protocol)) {
	t.Run("repository", func(t *testing.T) { test(t, protocol{false, "index.yaml", "/archives/"}) })
	t.Run("registry", func(t *testing.T) { test(t, protocol{true, "tags/list", "/blobs/"}) })
}

func get(t *testing.T, config fetch.Config, source fetch.Source) (fetch.Lock, error) {
	_, lock, err := fetch.New(config).Fetch(t.Context(), source, fetch.Lock{})
	return lock, err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestVersionsAreChosenAsHelmChoosesThem(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := serve(t, charttest.Options{}, "1.2.0", "1.10.0", "1.2.5+b1", "2.0.0-rc.1")
		source := p.source(s)
		for _, source.Version = range []string{"", "1.2.0", "~1.2", ">=2.0.0-0", "1.2.5+b1"} {
			args := []string{"show", "chart", "app", "--repo", s.URL}
			if p.isOCI {
				args = []string{"show", "chart", s.Registry + "/app", "--plain-http"}
			}
			shown, err := charttest.Helm(t, t.TempDir(), append(args, "--version", source.Version)...)
			must(t, err)
			lock, err := get(t, fetch.Config{}, source)
			if err != nil || !strings.Contains(shown, "version: "+lock.Version+"\n") || lock.Digest != chart.DigestOf(app(lock.Version).Archive()) {
				t.Errorf("%q: got %v, %v, and Helm %s", source.Version, lock, err, shown)
			}
		}
	})
}

func TestWholeAddresses(t *testing.T) {
	s := serve(t, charttest.Options{}, "2.0.0")
	digest := s.Publish(t, app("1.0.0"))
	for _, address := range []string{s.URL + "/archives/app-1.0.0.tgz", s.Registry + "/app:1.0.0", s.Registry + "/app@" + digest, s.Registry + "/app:2.0.0@" + digest} {
		source := fetch.Source{Chart: address, Access: fetch.Access{PlainHTTP: true}}
		if lock, err := get(t, fetch.Config{}, source); err != nil || lock.Version != "1.0.0" {
			t.Errorf("%s: %v, %v", address, lock, err)
		}
		if source.Version = "2.0.0"; strings.HasPrefix(address, "oci") {
			_, err := get(t, fetch.Config{}, source)
			wantError(t, err, `names the version 1.0.0, but version is "2.0.0"`)
		}
	}
}

func TestALocalChartIsReadEveryTime(t *testing.T) {
	folder, f := app("1.0.0").Folder(t), fetch.New(fetch.Config{})
	_, before, err := f.Fetch(t.Context(), fetch.Source{Chart: folder}, fetch.Lock{})
	must(t, err)
	must(t, os.WriteFile(filepath.Join(folder, "app.tgz"), app("2.0.0").Archive(), 0o600))
	if _, after, err := f.Fetch(t.Context(), fetch.Source{Chart: folder}, before); err != nil || after.Digest == before.Digest {
		t.Errorf("%v, %v", after, err)
	}
	if lock, err := get(t, fetch.Config{}, fetch.Source{Repository: folder, Chart: "app.tgz"}); err != nil || lock.Version != "2.0.0" {
		t.Errorf("%v, %v", lock, err)
	}
}

func TestLockAndCache(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s, config := serve(t, charttest.Options{}), fetch.Config{CacheDir: filepath.Join(t.TempDir(), "new")}
		f := fetch.New(config)
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				if _, _, err := f.Fetch(t.Context(), p.source(s), fetch.Lock{}); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		_, lock, _ := f.Fetch(t.Context(), p.source(s), fetch.Lock{})
		if len(s.Requests(p.listing)) != 1 || len(s.Requests(p.archive)) != 1 {
			t.Errorf("%d requests", len(s.Requests("")))
		}
		again := func() error {
			_, got, err := fetch.New(config).Fetch(t.Context(), p.source(s), lock)
			if err == nil && got != lock {
				t.Errorf("got %v, want %v", got, lock)
			}
			return err
		}

		s.Publish(t, app("2.0.0"))
		asked := len(s.Requests(""))
		if must(t, again()); len(s.Requests("")) != asked {
			t.Error("a cached chart was asked for")
		}
		cached, _ := filepath.Glob(filepath.Join(config.CacheDir, "*"))
		must(t, os.WriteFile(cached[0], app("6.6.6").Archive(), 0o600))
		must(t, again())
		if repaired, _ := os.ReadFile(cached[0]); len(cached) != 1 || chart.DigestOf(repaired) != lock.Digest {
			t.Errorf("the cache is not repaired: %v", cached)
		}

		config.CacheDir = filepath.Join(cached[0], "cannot be made")
		must(t, again())
		s.Publish(t, charttest.New("app", "1.0.0", charttest.Files{"new": "file"}))
		if changed, ok := errors.AsType[*fetch.ChangedError](again()); !ok || changed.Locked != lock.Digest {
			t.Errorf("got %v", changed)
		}
	})
}

func TestLogins(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		for _, tokenLogin := range []bool{false, true} {
			options := login
			options.TokenLogin = tokenLogin
			s := serve(t, options)
			source, right, wrong := p.source(s), fetch.Access{Username: "me", Password: password}, fetch.Access{Username: "me", Password: "hunter2-wrong"}
			_, err := get(t, fetch.Config{Hosts: map[string]fetch.Access{"other.example": right}}, source)
			wantError(t, err, "repository_username and repository_password")
			_, err = get(t, fetch.Config{Hosts: map[string]fetch.Access{s.Host: wrong}}, source)
			wantError(t, err, "401 Unauthorized")
			_, err = get(t, fetch.Config{Hosts: map[string]fetch.Access{s.Host: right}}, source)
			must(t, err)
			if tokenLogin {
				_, err = get(t, fetch.Config{Hosts: map[string]fetch.Access{s.Host: {Token: s.Token}}}, source)
				must(t, err)
			}
			source.Access.Username, source.Access.Password = "me", password
			_, err = get(t, fetch.Config{Hosts: map[string]fetch.Access{s.Host: wrong}}, source)
			must(t, err)

			source = p.source(s)
			source.Repository = strings.Replace(source.Repository, "://", "://me:"+password+"@", 1)
			_, err = get(t, fetch.Config{}, source)
			must(t, err)
			source.Chart = "absent"
			_, err = get(t, fetch.Config{}, source)
			wantError(t, err, "absent")
		}
	})
}

func TestHelmsOwnRegistryLogin(t *testing.T) {
	s, home := serve(t, charttest.Options{Username: "me", Password: password, TLS: true, TokenLogin: true}), t.TempDir()
	for _, name := range []string{"HELM_REGISTRY_CONFIG", "HELM_CONFIG_HOME", "XDG_CONFIG_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	_, err := charttest.Helm(t, home, "registry", "login", s.Host, "--ca-file", s.CAFile, "-u", "me", "-p", password)
	must(t, err)
	config, source := fetch.Config{LoginFiles: fetch.DefaultLoginFiles()}, protocol{isOCI: true}.source(s)
	_, err = get(t, config, source)
	must(t, err)

	must(t, os.WriteFile(config.LoginFiles[0], []byte("hunter2"), 0o600))
	_, err = get(t, config, source)
	wantError(t, err, "cannot be read from "+config.LoginFiles[0])
}

func TestCertificates(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := serve(t, charttest.Options{TLS: true, ClientCertificate: true})
		source, config := p.source(s), fetch.Config{Patience: time.Nanosecond}
		for want, access := range map[string]fetch.Access{
			"set repository_ca_file":         {},
			"has no PEM certificate":         {CAFile: s.KeyFile},
			"client certificate and its key": {CAFile: s.CAFile, CertFile: s.CertFile},
			"fetching the chart":             {CAFile: s.CAFile},
		} {
			source.Access = access
			_, err := get(t, config, source)
			wantError(t, err, want)
		}
		source.Access = fetch.Access{CAFile: s.CAFile, CertFile: s.CertFile, KeyFile: s.KeyFile}
		_, err := get(t, config, source)
		must(t, err)
	})
}

func TestCredentialsGoOnlyToTheirOwnHost(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s, other, plain := serve(t, login), serve(t, charttest.Options{TLS: true}), serve(t, charttest.Options{})
		source := p.source(s)
		source.Access.Username, source.Access.Password = "me", password
		redirectTo := func(to *charttest.Server) {
			s.Handle(p.archive, func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, to.URL+r.URL.Path+"?signature=hunter2", http.StatusTemporaryRedirect)
			})
		}
		redirectTo(other)
		_, err := get(t, fetch.Config{}, source)
		must(t, err)
		if !p.isOCI {
			s.Handle(p.listing, func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"entries": {"app": [{"version": "1.0.0", "urls": ["%s/archives/app-1.0.0.tgz"]}]}}`, other.URL)
			})
			_, err = get(t, fetch.Config{}, source)
			must(t, err)
			s.Handle(p.listing, nil)
		}
		for _, r := range other.Requests("") {
			if r.Header.Get("Authorization") != "" || r.Referer() != "" {
				t.Errorf("the other host got %v", r.Header)
			}
		}

		other.Handle(p.archive, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
		_, err = get(t, fetch.Config{}, source)
		wantError(t, err, "403 Forbidden")
		redirectTo(plain)
		_, err = get(t, fetch.Config{}, source)
		wantError(t, err, "refusing a redirect from https")
	})
}

// hang sends the start of a reply, calls started, and then sends nothing more.
func hang(started func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		archive := app("1.0.0").Archive()
		_, _ = w.Write(archive[:10])
		w.(http.Flusher).Flush()
		started()
		<-r.Context().Done()
	}
}

func TestAStalledDownloadEnds(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		for _, handler := range []http.HandlerFunc{hang(func() {}), func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }} {
			s := serve(t, charttest.Options{})
			s.Handle(p.archive, handler)
			_, err := get(t, fetch.Config{StallTimeout: 200 * time.Millisecond}, p.source(s))
			wantError(t, err, "the download stalled: "+s.Host)
		}
	})
}

func TestCancelEndsADownloadAndSparesTheNextCaller(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s, f := serve(t, charttest.Options{}), fetch.New(fetch.Config{StallTimeout: time.Hour})
		ctx, cancel := context.WithCancel(t.Context())
		s.Handle(p.archive, hang(cancel))
		if _, _, err := f.Fetch(ctx, p.source(s), fetch.Lock{}); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		s.Handle(p.archive, nil)
		_, _, err := f.Fetch(t.Context(), p.source(s), fetch.Lock{})
		must(t, err)
	})
}

func TestTemporaryFailuresAreRetried(t *testing.T) {
	eachProtocol(t, func(t *testing.T, p protocol) {
		s := serve(t, charttest.Options{})
		s.Handle(p.listing, func(w http.ResponseWriter, _ *http.Request) {
			s.Handle(p.listing, nil)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		s.Handle(p.archive, hang(func() {
			s.Handle(p.archive, nil)
			panic(http.ErrAbortHandler)
		}))
		_, err := get(t, fetch.Config{}, p.source(s))
		must(t, err)
	})
}

func TestErrorsNameTheCause(t *testing.T) {
	send := func(contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, body)
		}
	}
	layer := func(mediaType string, size int) http.HandlerFunc {
		return send("application/vnd.oci.image.manifest.v1+json", fmt.Sprintf(`{"layers": [{"mediaType": %q, "size": %d}]}`, mediaType, size))
	}
	huge := func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "999999999") }
	endless := func(w http.ResponseWriter, r *http.Request) {
		for block := make([]byte, 1<<20); r.Context().Err() == nil; {
			_, _ = w.Write(block)
		}
	}
	for want, c := range map[string]struct {
		isOCI                bool
		chart, version, path string
		handler              http.HandlerFunc
	}{
		"has no chart of that name":                        {chart: "absent"},
		`no version matches "3.x". The newest are: 1.0.0`:  {version: "3.x"},
		`"newest" is neither a version nor a range`:        {version: "newest"},
		"index.yaml answered 404":                          {path: "index.yaml", handler: http.NotFound},
		"is not the index of a chart repository":           {path: "index.yaml", handler: send("text/html", "<html>hunter2</html>")},
		"index.yaml is over the limit of 128 MiB":          {path: "index.yaml", handler: huge},
		"app-1.0.0.tgz is over the limit of 100 MiB":       {path: ".tgz", handler: endless},
		"not a chart archive":                              {path: ".tgz", handler: send("text/html", "<html>hunter2</html>")},
		`an address with the scheme "file"`:                {path: "index.yaml", handler: send("", "entries: {app: [{version: 1.0.0, urls: ['file:///app.tgz']}]}")},
		"no such chart, or no version 3.0.0":               {isOCI: true, version: "3.0.0"},
		"tags/list answered 404":                           {isOCI: true, chart: "absent"},
		"not a Helm chart":                                 {isOCI: true, path: "manifests", handler: layer("image", 1)},
		"its archive is over the limit":                    {isOCI: true, path: "manifests", handler: layer("application/tar+gzip", 1<<30)},
		"what the registry sent does not match its digest": {isOCI: true, path: "blobs", handler: send("", strings.Repeat("x", len(app("1.0.0").Archive())))},
	} {
		s := serve(t, charttest.Options{})
		s.Handle(c.path, c.handler)
		source := protocol{isOCI: c.isOCI}.source(s)
		if source.Version, source.Chart = c.version, cmp.Or(c.chart, "app"); !c.isOCI {
			source.Repository += "?token=hunter2"
		}
		_, err := get(t, fetch.Config{}, source)
		wantError(t, err, want)
	}
	for want, source := range map[string]fetch.Source{
		"chart is empty":               {},
		"names from helm repo add":     {Chart: "stable/app"},
		"repository is not an address": {Repository: "s3://me:hunter2@bucket", Chart: "app"},
		"Chart.yaml file is missing":   {Chart: t.TempDir()},
	} {
		_, err := get(t, fetch.Config{}, source)
		wantError(t, err, want)
	}
}
