package common

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// BlockName is the name of the provider's block.
const BlockName = "kubernetes"

// settings are the string arguments of the kubernetes block. They and
// their variables are those of hashicorp/kubernetes.
var settings = map[string]struct {
	variable, description string
	secret                bool
}{
	"config_path":              {"KUBE_CONFIG_PATH", "The path of a kubeconfig.", false},
	"config_context":           {"KUBE_CTX", "The kubeconfig's context to use.", false},
	"config_context_auth_info": {"KUBE_CTX_AUTH_INFO", "The kubeconfig's user to use.", false},
	"config_context_cluster":   {"KUBE_CTX_CLUSTER", "The kubeconfig's cluster to use.", false},
	"host":                     {"KUBE_HOST", "The URL of the API server.", false},
	"tls_server_name":          {"KUBE_TLS_SERVER_NAME", "The name to expect in the server's certificate.", false},
	"cluster_ca_certificate":   {"KUBE_CLUSTER_CA_CERT_DATA", "The cluster's root certificates, as PEM.", false},
	"proxy_url":                {"KUBE_PROXY_URL", "The URL of an HTTP, HTTPS or SOCKS5 proxy.", true},
	"token":                    {"KUBE_TOKEN", "A bearer token.", true},
	"username":                 {"KUBE_USER", "The user name for basic authentication.", false},
	"password":                 {"KUBE_PASSWORD", "The password for basic authentication.", true},
	"client_certificate":       {"KUBE_CLIENT_CERT_DATA", "A client certificate, as PEM.", true},
	"client_key":               {"KUBE_CLIENT_KEY_DATA", "The client certificate's key, as PEM.", true},
}

// loginMethods groups the credentials. If the block uses one method, the variables
// of the others are ignored, since they would change who is logged in.
var loginMethods = map[string]string{
	"token": "token", "username": "password", "password": "password", "client_certificate": "certificate", "client_key": "certificate",
}

// Block returns the schema of the provider's block.
func Block() *schema.Schema {
	arguments := map[string]*schema.Schema{
		"config_paths": {
			Type: schema.TypeList, Optional: true, Elem: &schema.Schema{Type: schema.TypeString},
			ConflictsWith: []string{"kubernetes.0.config_path"},
			Description:   "The paths of kubeconfigs to merge. Defaults to `KUBE_CONFIG_PATHS`.",
		},
		"insecure": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to skip checking the server's certificate. Defaults to `KUBE_INSECURE`.",
		},
		"in_cluster": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to use the cluster and service account of the pod that Terraform runs in.",
		},
		"accept_cluster": {
			Type: schema.TypeString, Optional: true,
			Description: "The UID of the namespace `kube-system` of a cluster to move the state to. Without it, a state that was " +
				"last used with another cluster is an error, unless this one was created since.",
		},
		"qps": {
			Type: schema.TypeFloat, Optional: true, ValidateFunc: validation.FloatAtLeast(0.1),
			Description: fmt.Sprintf("The limit on requests per second. Short bursts may be twice as large. Defaults to %d.", api.DefaultQPS),
		},
		"exec": {
			Type: schema.TypeList, Optional: true, MaxItems: 1, Description: "A command that prints credentials.",
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				"api_version": {Type: schema.TypeString, Required: true, Description: "The version of `ExecCredential` that the command prints, such as `client.authentication.k8s.io/v1`."},
				"command":     {Type: schema.TypeString, Required: true, Description: "The program to run. It is not run in a shell."},
				"args": {
					Type: schema.TypeList, Optional: true, Sensitive: true, Elem: &schema.Schema{Type: schema.TypeString},
					Description: "Its arguments.",
				},
				"env": {
					Type: schema.TypeMap, Optional: true, Sensitive: true, Elem: &schema.Schema{Type: schema.TypeString},
					Description: "Variables to add to its environment.",
				},
			}},
		},
	}
	for name, s := range settings {
		arguments[name] = &schema.Schema{
			Type: schema.TypeString, Optional: true, Sensitive: s.secret,
			Description: fmt.Sprintf("%s Defaults to `%s`.", s.description, s.variable),
		}
	}
	return &schema.Schema{
		Type: schema.TypeList, Optional: true, MaxItems: 1, Elem: &schema.Resource{Schema: arguments},
		Description: "How to connect to a Kubernetes cluster. There is no default: `KUBECONFIG` and `~/.kube/config` are not read.",
	}
}

// Client returns the run's client. It connects on first use.
func Client(s *lifecycle.Session) (*apply.Client, error) {
	return lifecycle.Connection[*apply.Client](s, BlockName)
}

// Configure reads the provider's block.
func Configure(s *lifecycle.Session, d attr.Values) lifecycle.Dial {
	const block = "kubernetes.0."
	hasExec := len(attr.Get[[]any](d, block+"exec")) > 0
	methods := map[string]bool{} // The ways to log in that the block itself uses.
	if hasExec {
		methods["exec"] = true
	}
	for name, method := range loginMethods {
		if attr.Get[string](d, block+name) != "" {
			methods[method] = true
		}
	}
	setting := func(name string) string {
		if method, ok := loginMethods[name]; ok && len(methods) > 0 && !methods[method] {
			return ""
		}
		return attr.StringOr(d, block+name, os.Getenv(settings[name].variable))
	}
	c := api.Config{
		Paths:   attr.StringList(attr.Get[[]any](d, block+"config_paths")),
		Context: setting("config_context"), AuthInfo: setting("config_context_auth_info"), Cluster: setting("config_context_cluster"),
		Host: setting("host"), TLSServerName: setting("tls_server_name"), ProxyURL: setting("proxy_url"),
		CACertificate: setting("cluster_ca_certificate"),
		Token:         setting("token"), Username: setting("username"), Password: setting("password"),
		ClientCertificate: setting("client_certificate"), ClientKey: setting("client_key"),
		InCluster: attr.Get[bool](d, block+"in_cluster"),
		QPS:       float32(attr.Get[float64](d, block+"qps")),
		UserAgent: s.UserAgent,
	}
	switch path := setting("config_path"); {
	case len(c.Paths) > 0:
	case path != "":
		c.Paths = []string{path}
	default:
		c.Paths = filepath.SplitList(os.Getenv("KUBE_CONFIG_PATHS"))
	}
	if hasExec {
		c.Exec = &api.Exec{
			APIVersion: attr.Get[string](d, block+"exec.0.api_version"), Command: attr.Get[string](d, block+"exec.0.command"),
			Args: attr.StringList(attr.Get[[]any](d, block+"exec.0.args")), Env: attr.StringMap(attr.Get[map[string]any](d, block+"exec.0.env")),
		}
	}
	return func() (any, error) {
		var err error
		c.Insecure, err = attr.BoolOrEnv(attr.At(s.Config, BlockName, "insecure"), "KUBE_INSECURE")
		if err != nil {
			return nil, err
		}
		return apply.NewClient(c)
	}
}
