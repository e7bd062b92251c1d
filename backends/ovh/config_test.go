package ovh_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/ovh"
)

func TestConfigSources(t *testing.T) {
	const key = "application_key=k\napplication_secret=s\nconsumer_key=c\n"
	for name, tc := range map[string]struct {
		given   ovh.Config
		env     map[string]string
		files   []string // Nearest first.
		want    ovh.Config
		wantErr string
	}{
		"nothing": {},
		"each field from the nearest source": {
			given: ovh.Config{ApplicationKey: "block"},
			env:   map[string]string{"OVH_APPLICATION_KEY": "env", "OVH_APPLICATION_SECRET": "env"},
			files: []string{"[ovh-eu]\nconsumer_key=near", "[ovh-eu]\n" + key},
			want:  ovh.Config{ApplicationKey: "block", ApplicationSecret: "env", ConsumerKey: "near"},
		},
		"a later file chooses the section": {
			files: []string{"[ovh-eu]\naccess_token=eu\n[ovh-ca]\naccess_token=ca", "[default]\nendpoint=ovh-ca"},
			want:  ovh.Config{Endpoint: "ovh-ca", AccessToken: "ca"},
		},
		"the endpoint comes from a file": {
			given: ovh.Config{AccessToken: "t"}, files: []string{"[default]\nendpoint=ovh-us"},
			want: ovh.Config{Endpoint: "ovh-us", AccessToken: "t"},
		},
		"another endpoint's credentials are not used": {
			env: map[string]string{"OVH_ENDPOINT": "ovh-us"}, files: []string{"[ovh-eu]\n" + key},
			want: ovh.Config{Endpoint: "ovh-us"},
		},
		"an ambient method does not clash": {
			given: ovh.Config{ClientID: "id"},
			env:   map[string]string{"OVH_CLIENT_SECRET": "s", "OVH_ACCESS_TOKEN": "t"}, files: []string{"[ovh-eu]\n" + key},
			want: ovh.Config{ClientID: "id", ClientSecret: "s"},
		},
		"two methods in one source": {
			env:     map[string]string{"OVH_CLIENT_ID": "id", "OVH_ACCESS_TOKEN": "t"},
			wantErr: "the environment gives OVHcloud credentials of more than one kind (client_id, access_token)",
		},
		"a broken file": {files: []string{"[ovh-eu]\nhunter2"}, wantErr: "is not a valid INI file"},
		"a broken file that is not needed": {
			given: ovh.Config{Endpoint: "ovh-eu", AccessToken: "t"}, files: []string{"hunter2"},
			want: ovh.Config{Endpoint: "ovh-eu", AccessToken: "t"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			paths := []string{filepath.Join(dir, "absent")}
			for i, content := range tc.files {
				paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
				if err := os.WriteFile(paths[i+1], []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			got, err := ovh.With(tc.given, func(name string) string { return tc.env[name] }, paths)
			if tc.wantErr == "" {
				if err != nil || got != tc.want {
					t.Fatalf("got %+v, %v; want %+v", got, err, tc.want)
				}
				return
			}
			expectError(t, err, tc.wantErr)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error quotes the file: %v", err)
			}
		})
	}
}

func TestUnusableConfig(t *testing.T) {
	for want, config := range map[string]ovh.Config{
		"no OVHcloud credentials":           {},
		"set consumer_key":                  {ApplicationKey: "k", ApplicationSecret: "s"},
		"set client_secret":                 {ClientID: "id"},
		"one of kimsufi-ca,":                {Endpoint: "ovh-mars", AccessToken: "t"},
		"endpoint must be an https or http": {Endpoint: "https://user:hunter2@127.0.0.1/1.0", AccessToken: "t"},
		"set token_url":                     {Endpoint: "kimsufi-eu", ClientID: "id", ClientSecret: "s"},
		"token_url must be":                 {ClientID: "id", ClientSecret: "s", TokenURL: "/token"},
	} {
		_, err := ovh.NewClient(config)
		expectError(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error quotes a password: %v", err)
		}
	}
}

// firstURL is a network that carries nothing and notes where it was asked to go.
type firstURL struct{ url string }

func (f *firstURL) RoundTrip(r *http.Request) (*http.Response, error) {
	if f.url == "" {
		f.url = r.URL.String()
	}
	return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
}

func TestEndpoints(t *testing.T) {
	for want, config := range map[string]ovh.Config{
		"https://api.eu.ovhcloud.com/1.0/vrack/v/ip": {AccessToken: "t"},
		"https://ca.api.kimsufi.com/1.0/auth/time":   {Endpoint: "kimsufi-ca", ApplicationKey: "k", ApplicationSecret: "s", ConsumerKey: "c"},
		"https://auth.us.ovhcloud.com/oauth2/token":  {Endpoint: "ovh-us", ClientID: "id", ClientSecret: "s"},
		"http://127.0.0.1/1.0/vrack/v/ip":            {Endpoint: "http://127.0.0.1/1.0/", AccessToken: "t"},
	} {
		var network firstURL
		client, err := ovh.NewClientOn(config, &network)
		if err != nil || network.url != "" {
			t.Fatalf("NewClient: %v, and contacted %q", err, network.url)
		}
		if _, err := client.Members(t.Context(), "v", ovh.IPBlock); err == nil || network.url != want {
			t.Errorf("called %s (%v), want %s", network.url, err, want)
		}
	}
}
