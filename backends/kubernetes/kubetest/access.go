package kubetest

import (
	"encoding/base64"
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"terraform-provider-ensure/internal/faults"
)

// Access is a way in: an address, and a token or a client certificate.
type Access struct {
	Host   string
	CACert []byte // PEM, as the certificate and key are.

	Token                 string
	ClientCert, ClientKey []byte
}

// RESTConfig returns a new client configuration, with no rate limit.
func (a Access) RESTConfig() *rest.Config {
	return &rest.Config{
		Host: a.Host, BearerToken: a.Token, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: a.CACert, CertData: a.ClientCert, KeyData: a.ClientKey},
	}
}

// Env returns the provider's variables, each as "NAME=value".
func (a Access) Env() []string {
	env := []string{"KUBE_HOST=" + a.Host, "KUBE_CLUSTER_CA_CERT_DATA=" + string(a.CACert)}
	if a.Token != "" {
		return append(env, "KUBE_TOKEN="+a.Token)
	}
	return append(env, "KUBE_CLIENT_CERT_DATA="+string(a.ClientCert), "KUBE_CLIENT_KEY_DATA="+string(a.ClientKey))
}

// KubeconfigText returns a kubeconfig whose one context is "kubetest".
func (a Access) KubeconfigText() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: kubetest
contexts:
- name: kubetest
  context: {cluster: kubetest, user: kubetest}
clusters:
- name: kubetest
  cluster: {server: %q, certificate-authority-data: %q}
users:
- name: kubetest
  user: {token: %q, client-certificate-data: %q, client-key-data: %q}
`, a.Host, encode(a.CACert), a.Token, encode(a.ClientCert), encode(a.ClientKey))
}

// Proxy starts a fault-injecting proxy, and returns it with the same token's
// way in through it.
func (a Access) Proxy(t testing.TB) (*faults.Proxy, Access) {
	t.Helper()
	proxy := faults.NewTLSProxy(t, a.Host, a.CACert)
	return proxy, Access{Host: proxy.URL, CACert: proxy.CACert, Token: a.Token}
}

// Rule allows verbs on one resource of an API group; "" is the core group.
func Rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// User makes a token user who may do what rules allow in namespace, or
// everywhere if that is "". The rules are in force when it returns.
func (c *Cluster) User(t testing.TB, namespace string, rules ...rbacv1.PolicyRule) Access {
	t.Helper()
	name := unique("user")
	accounts := resource("", "serviceaccounts")
	c.create(t, accounts, "default", "ServiceAccount", name, nil)
	c.grant(t, "system:serviceaccount:default:"+name, namespace, rules)
	reply := c.create(t, accounts, "default", "TokenRequest", name, fields{
		"apiVersion": "authentication.k8s.io/v1", "spec": fields{"expirationSeconds": 86400},
	}, "token")
	token, _, err := unstructured.NestedString(reply.Object, "status", "token")
	must(t, err)
	return Access{Host: c.Host, CACert: c.CACert, Token: token}
}

// CertificateUser is User with a client certificate in place of the token.
func (c *Cluster) CertificateUser(t testing.TB, namespace string, rules ...rbacv1.PolicyRule) Access {
	t.Helper()
	name := unique("user")
	cert, key, err := c.authority.issue(name)
	must(t, err)
	c.grant(t, name, namespace, rules)
	return Access{Host: c.Host, CACert: c.CACert, ClientCert: cert, ClientKey: key}
}

func (c *Cluster) grant(t testing.TB, user, namespace string, rules []rbacv1.PolicyRule) {
	t.Helper()
	if len(rules) == 0 {
		return
	}
	role := unique("role")
	c.create(t, resource(rbacv1.GroupName, "clusterroles"), "", "ClusterRole", role, fields{"rules": rules})
	bindings, kind := "rolebindings", "RoleBinding"
	if namespace == "" {
		bindings, kind = "clusterrolebindings", "ClusterRoleBinding"
	}
	c.create(t, resource(rbacv1.GroupName, bindings), namespace, kind, role, fields{
		"roleRef":  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		"subjects": []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
	})

	// The authorizer reads from a cache.
	first := rules[0]
	question := fields{"namespace": namespace, "group": first.APIGroups[0], "resource": first.Resources[0], "verb": first.Verbs[0]}
	if len(first.ResourceNames) > 0 {
		question["name"] = first.ResourceNames[0]
	}
	Eventually(t, "the rules of "+user, func() bool {
		review := c.create(t, resource("authorization.k8s.io", "subjectaccessreviews"), "", "SubjectAccessReview", "",
			fields{"spec": fields{"user": user, "resourceAttributes": question}})
		allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed")
		return allowed
	})
}
