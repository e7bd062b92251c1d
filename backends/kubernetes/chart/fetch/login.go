package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// DefaultLoginFiles returns where `helm registry login` and `docker login` keep their
// logins, in the order in which Helm reads them.
func DefaultLoginFiles() []string {
	home, _ := os.UserHomeDir()
	settings := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), map[string]string{
		"darwin":  filepath.Join(home, "Library", "Preferences"),
		"windows": os.Getenv("APPDATA"),
	}[runtime.GOOS], filepath.Join(home, ".config"))
	helm := cmp.Or(os.Getenv("HELM_CONFIG_HOME"), filepath.Join(settings, "helm"))
	return []string{
		cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), filepath.Join(helm, "registry", "config.json")),
		filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker")), "config.json"),
	}
}

// login returns the credentials for a registry that has asked for some.
func (c *client) login(ctx context.Context, host string) (auth.Credential, error) {
	scheme, _, _ := strings.Cut(c.origin, ":")
	a := c.accessTo(&url.URL{Scheme: scheme, Host: host})
	if host == "registry-1.docker.io" && c.origin == "https://docker.io:443" { // Two names of Docker Hub.
		a = c.access
	}
	if a.hasLogin() {
		return auth.Credential{Username: a.Username, Password: a.Password, AccessToken: a.Token}, nil
	}
	for _, file := range c.config.LoginFiles {
		var found auth.Credential
		store, err := credentials.NewStore(file, credentials.StoreOptions{})
		if err == nil {
			found, err = credentials.Credential(store)(ctx, host)
		}
		if err != nil { // Its text may quote the login.
			return found, fmt.Errorf("the login for %s cannot be read from %s, or from the credential helper that it names", host, file)
		}
		if found != auth.EmptyCredential {
			return found, nil
		}
	}
	return auth.EmptyCredential, nil
}
