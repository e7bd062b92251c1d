package ovh

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	govh "github.com/ovh/go-ovh/ovh"
	"gopkg.in/ini.v1"
)

// Config says where the API is and how to authenticate: with an application
// key, as an OAuth2 client, or with an access token.
type Config struct {
	// Endpoint is a name such as "ovh-eu", which is the default, or a URL.
	Endpoint string

	ApplicationKey    string
	ApplicationSecret string
	ConsumerKey       string

	ClientID     string
	ClientSecret string
	// TokenURL is needed for an OAuth2 client only if Endpoint is not OVHcloud's own.
	TokenURL string

	AccessToken string

	UserAgent string
}

// setting is one credential, by its name in the provider block and in ovh.conf.
type setting struct {
	name  string
	value *string
}

// methods groups the credentials that go together.
func (c *Config) methods() [][]setting {
	return [][]setting{
		{{"application_key", &c.ApplicationKey}, {"application_secret", &c.ApplicationSecret}, {"consumer_key", &c.ConsumerKey}},
		{{"client_id", &c.ClientID}, {"client_secret", &c.ClientSecret}},
		{{"access_token", &c.AccessToken}},
	}
}

// source is one place that credentials come from.
type source struct {
	name string
	get  func(setting string) string
}

// WithAmbient fills in what c leaves empty as go-ovh does: from the OVH_*
// variables, then ./ovh.conf, ~/.ovh.conf and /etc/ovh.conf. Unlike go-ovh, it
// lets the first source that names a credential choose the method, so that an
// ambient key does not clash with a configured token.
func (c Config) WithAmbient() (Config, error) {
	files := []string{"ovh.conf"}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ovh.conf"))
	}
	return c.with(os.Getenv, append(files, "/etc/ovh.conf"))
}

func (c Config) with(getenv func(string) string, paths []string) (Config, error) {
	c.Endpoint = cmp.Or(c.Endpoint, getenv("OVH_ENDPOINT"))
	given := map[string]string{}
	for _, s := range slices.Concat(c.methods()...) {
		given[s.name], *s.value = *s.value, ""
	}
	sources := []source{
		{"the ovh block", func(name string) string { return given[name] }},
		{"the environment", func(name string) string { return getenv("OVH_" + strings.ToUpper(name)) }},
	}
	// A file that is not needed may be unreadable.
	err := c.fill(sources)
	if err != nil || c.Endpoint != "" && c.checkCredentials() == nil {
		return c, err
	}
	for _, path := range paths {
		file, err := ini.LooseLoad(path)
		if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
			return c, fmt.Errorf("reading OVHcloud credentials: %w", err)
		} else if err != nil { // The parser's error quotes the line, which may hold a secret.
			return c, fmt.Errorf("reading OVHcloud credentials: %s is not a valid INI file. Fix it or remove it", path)
		}
		c.Endpoint = cmp.Or(c.Endpoint, file.Section("default").Key("endpoint").String())
		sources = append(sources, source{path, func(name string) string {
			return file.Section(c.endpointName()).Key(name).String()
		}})
	}
	err = c.fill(sources)
	return c, err
}

// fill sets the credentials of the method that the first source to name one uses.
func (c *Config) fill(sources []source) error {
	for i, from := range sources {
		var chosen []setting
		var names []string
		for _, method := range c.methods() {
			if at := slices.IndexFunc(method, func(s setting) bool { return from.get(s.name) != "" }); at >= 0 {
				chosen, names = method, append(names, method[at].name)
			}
		}
		if len(names) > 1 {
			return fmt.Errorf("%s gives OVHcloud credentials of more than one kind (%s). Keep only one",
				from.name, strings.Join(names, ", "))
		}
		for _, s := range chosen {
			for _, next := range sources[i:] {
				*s.value = cmp.Or(*s.value, next.get(s.name))
			}
		}
		if chosen != nil {
			break
		}
	}
	return nil
}

func (c *Config) checkCredentials() error {
	for _, method := range c.methods() {
		var missing []string
		for _, s := range method {
			if *s.value == "" {
				missing = append(missing, fmt.Sprintf("%s (or OVH_%s)", s.name, strings.ToUpper(s.name)))
			}
		}
		switch len(missing) {
		case 0:
			return nil
		case len(method):
		default:
			return fmt.Errorf("the OVHcloud credentials are incomplete: set %s in the provider's ovh block or in ovh.conf",
				strings.Join(missing, " and "))
		}
	}
	return errors.New("there are no OVHcloud credentials. Set one of these in the provider's ovh block:\n" +
		"  1. application_key, application_secret and consumer_key.\n" +
		"  2. client_id and client_secret.\n" +
		"  3. access_token.\n" +
		"The matching variables, such as OVH_APPLICATION_KEY, and ovh.conf are read too")
}

func (c *Config) endpointName() string { return cmp.Or(c.Endpoint, "ovh-eu") }

func (c *Config) endpointURL() (*url.URL, error) {
	name := c.endpointName()
	if strings.Contains(name, "/") {
		return parseURL("endpoint", strings.TrimRight(name, "/"))
	}
	if named, ok := govh.Endpoints[name]; ok {
		return url.Parse(named)
	}
	return nil, fmt.Errorf("the OVHcloud endpoint %.80q is unknown: set endpoint (or OVH_ENDPOINT) to a URL or one of %s",
		name, strings.Join(slices.Sorted(maps.Keys(govh.Endpoints)), ", "))
}

// tokenURLs repeats go-ovh's table, which it does not export.
//
//nolint:gosec // Addresses, not credentials.
var tokenURLs = map[string]string{
	govh.OvhEU: "https://auth.eu.ovhcloud.com/oauth2/token",
	govh.OvhCA: "https://auth.ca.ovhcloud.com/oauth2/token",
	govh.OvhUS: "https://auth.us.ovhcloud.com/oauth2/token",
}

func (c *Config) tokenURL(endpoint *url.URL) (*url.URL, error) {
	raw := cmp.Or(c.TokenURL, tokenURLs[endpoint.String()])
	if raw == "" {
		return nil, fmt.Errorf("the OVHcloud endpoint %s has no known OAuth2 server: set token_url, "+
			"or use client_id with ovh-eu, ovh-ca or ovh-us", endpoint)
	}
	return parseURL("token_url", raw)
}

// parseURL never quotes the URL, in case it holds a password.
func parseURL(name, raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(raw, "?#") {
		return nil, fmt.Errorf("the OVHcloud %s must be an https or http URL with no user, query or fragment", name)
	}
	return u, nil
}
