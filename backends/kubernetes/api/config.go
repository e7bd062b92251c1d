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
	"k8s.io/client-go/util/homedir"
)

// Config says how to reach a cluster. Nothing is implied: with no Paths, Host or
// InCluster there is no cluster. Single settings override a kubeconfig's, and
// credentials replace its user's.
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
	files, err := c.files()
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.load(files)
	if err != nil {
		return nil, err
	}
	for _, user := range kubeconfig.AuthInfos {
		c.dropOtherCredentials(user)
	}
	overrides, err := c.overrides()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, "", overrides, files).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("the kubeconfig selects no cluster: set config_context, or its current-context")
	}
	if err != nil {
		return nil, fmt.Errorf("check config_context and the credentials: %w", err)
	}
	if config.AuthConfigPersister != nil {
		config.AuthConfigPersister = tokenSaver{config.AuthConfigPersister}
	}
	return config, nil
}

// tokenSaver writes refreshed OIDC tokens to the kubeconfig, because the old
// refresh token may no longer work.
type tokenSaver struct {
	file rest.AuthProviderConfigPersister
}

// Persist ignores a file that is read-only or locked: this run has its token either way.
func (s tokenSaver) Persist(tokens map[string]string) error {
	_ = s.file.Persist(tokens)
	return nil
}

// dropOtherCredentials makes credentials in c win over a kubeconfig user's. client-go
// would use both, and the server would then pick the identity. A user name or a
// certificate may still find its password or key in the kubeconfig.
func (c Config) dropOtherCredentials(user *clientcmdapi.AuthInfo) {
	basic, certificate := c.Username+c.Password != "", c.ClientCertificate+c.ClientKey != ""
	if !basic && !certificate && c.Token == "" && c.Exec == nil {
		return
	}
	user.Token, user.TokenFile, user.Exec, user.AuthProvider = "", "", nil, nil
	if !basic {
		user.Username, user.Password = "", ""
	}
	if !certificate || c.ClientCertificate != "" {
		user.ClientCertificate, user.ClientCertificateData = "", nil
	}
	if !certificate || c.ClientKey != "" {
		user.ClientKey, user.ClientKeyData = "", nil
	}
}

func (c Config) files() (*clientcmd.ClientConfigLoadingRules, error) {
	files := &clientcmd.ClientConfigLoadingRules{}
	if c.InCluster {
		return files, nil
	}
	for _, path := range c.Paths {
		if below, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
			path = homedir.HomeDir() + string(filepath.Separator) + below
		}
		// One of several may be absent, as with KUBECONFIG.
		if _, err := os.Stat(path); err != nil && len(c.Paths) == 1 {
			return nil, fmt.Errorf("config_path: %w", err)
		}
		files.Precedence = append(files.Precedence, path)
	}
	return files, nil
}

func (c Config) load(files *clientcmd.ClientConfigLoadingRules) (*clientcmdapi.Config, error) {
	switch {
	case c.InCluster:
		return inClusterKubeconfig()
	case len(c.Paths) == 0 && c.Host == "":
		return nil, errors.New("no cluster is configured. Set one of these in the provider's kubernetes block:\n" +
			"  1. config_path (or KUBE_CONFIG_PATH), to use a kubeconfig. KUBECONFIG and ~/.kube/config are not read by default.\n" +
			"  2. host (or KUBE_HOST), with credentials.\n" +
			"  3. in_cluster = true, if Terraform runs in a pod of the cluster")
	}
	kubeconfig, err := files.Load()
	if err != nil { // The parser's message may quote the file, with its credentials.
		return nil, fmt.Errorf("config_path: cannot read %s as a kubeconfig; run `kubectl config view` to see why",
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
