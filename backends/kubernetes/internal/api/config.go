package api

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // For kubeconfigs that name it.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Config says how to reach a cluster. Nothing is implied: with no Paths, Host or
// InCluster there is no cluster. Single settings override a kubeconfig's.
type Config struct {
	Paths                      []string // Kubeconfig files; earlier ones win.
	Context, AuthInfo, Cluster string
	InCluster                  bool

	Host, TLSServerName, ProxyURL string
	CACertificate                 string
	Insecure                      bool

	Token, Username, Password    string
	ClientCertificate, ClientKey string
	Exec                         *Exec

	QPS       float32 // Requests a second, with bursts of twice that.
	UserAgent string
}

// Exec is a command that prints credentials.
type Exec struct {
	APIVersion, Command string
	Args                []string
	Env                 map[string]string
}

func (c Config) rest() (*rest.Config, error) {
	kubeconfig, err := c.load()
	if err != nil {
		return nil, err
	}
	overrides, err := c.overrides()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, "", overrides, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("the kubeconfig selects no cluster: set config_context, or its current-context")
	}
	if err != nil {
		return nil, fmt.Errorf("check config_context and the credentials: %w", err)
	}
	return config, nil
}

func (c Config) load() (*clientcmdapi.Config, error) {
	switch {
	case c.InCluster:
		return inClusterKubeconfig()
	case len(c.Paths) == 0 && c.Host == "":
		return nil, errors.New("no cluster is configured: in the provider's kubernetes block set config_path " +
			"(or KUBE_CONFIG_PATH), host (or KUBE_HOST), or in_cluster = true")
	}
	rules := clientcmd.ClientConfigLoadingRules{}
	for _, path := range c.Paths {
		path, err := expandHome(path)
		if err == nil && len(c.Paths) == 1 { // One of several may be absent, as with KUBECONFIG.
			_, err = os.Stat(path)
		}
		if err != nil {
			return nil, fmt.Errorf("config_path: %w", err)
		}
		rules.Precedence = append(rules.Precedence, path)
	}
	kubeconfig, err := rules.Load()
	if err != nil { // The parser's message may quote the file, credentials and all.
		return nil, fmt.Errorf("config_path: cannot read %s as a kubeconfig; `kubectl config view` will say why",
			strings.Join(c.Paths, " or "))
	}
	return kubeconfig, nil
}

func inClusterKubeconfig() (*clientcmdapi.Config, error) {
	pod, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("in_cluster: %w", err)
	}
	const name = "in-cluster"
	return &clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: pod.Host, CertificateAuthority: pod.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: pod.BearerTokenFile}},
	}, nil
}

func (c Config) overrides() (*clientcmd.ConfigOverrides, error) {
	host := c.Host
	if host != "" && !strings.Contains(host, "://") {
		host = "https://" + host
	}
	for setting, value := range map[string]string{"host": host, "proxy_url": c.ProxyURL} {
		// Checked here, since client-go's error would quote a password in the URL.
		if u, err := url.Parse(value); value != "" &&
			(err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "socks5"}, u.Scheme)) {
			return nil, fmt.Errorf("%s is not a URL such as https://example.com:6443", setting)
		}
	}
	o := &clientcmd.ConfigOverrides{
		CurrentContext: c.Context,
		Context:        clientcmdapi.Context{AuthInfo: c.AuthInfo, Cluster: c.Cluster},
		ClusterInfo: clientcmdapi.Cluster{
			Server: host, TLSServerName: c.TLSServerName, ProxyURL: c.ProxyURL,
			CertificateAuthorityData: []byte(c.CACertificate), InsecureSkipTLSVerify: c.Insecure,
		},
		AuthInfo: clientcmdapi.AuthInfo{
			Token: c.Token, Username: c.Username, Password: c.Password,
			ClientCertificateData: []byte(c.ClientCertificate), ClientKeyData: []byte(c.ClientKey),
		},
	}
	if e := c.Exec; e != nil {
		o.AuthInfo.Exec = &clientcmdapi.ExecConfig{
			APIVersion: e.APIVersion, Command: e.Command, Args: e.Args,
			InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			o.AuthInfo.Exec.Env = append(o.AuthInfo.Exec.Env, clientcmdapi.ExecEnvVar{Name: name, Value: e.Env[name]})
		}
	}
	return o, nil
}

func expandHome(path string) (string, error) {
	below, ok := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, below), err
}
