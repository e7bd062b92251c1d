// Package kubetest runs a real Kubernetes control plane on loopback: etcd,
// kube-apiserver with TLS and RBAC, and kube-controller-manager. Only the node
// is simulated; see Kubelet for the images that it knows. A test can add a
// Webhook or an Operator of its own.
//
// A package's tests share one cluster and keep apart by namespace:
//
//	func TestMain(m *testing.M) { kubetest.Main(m) }
//
//	func TestX(t *testing.T) {
//		c := kubetest.Shared(t)
//		ns := c.Namespace(t)
//		c.Apply(t, ns, manifest)
//		proxy, access := c.Proxy(t) // Faults and a request log for this test alone.
//		w := tfcli.New(t, tfcli.Env(access.Env()...))
//	}
package kubetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Options configures Start.
type Options struct {
	// Version picks the server binaries, such as "1.29.4". It defaults to
	// $ENSURE_TEST_KUBERNETES and then to the pinned version.
	Version string
	// APIServerFlags are added to kube-apiserver's.
	APIServerFlags []string
}

// Cluster is a running control plane. Its Access is the administrator's.
type Cluster struct {
	Access

	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string
	// Config is the administrator's; copy it before changing it.
	Config  *rest.Config
	Dynamic dynamic.Interface
	Kubelet *Kubelet

	dir, etcdURL                string
	authority                   *authority
	core                        rest.Interface
	etcd, apiServer, controller *server
}

// Start returns once the cluster runs workloads. ctx bounds the start alone.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	options.Version = cmp.Or(options.Version, os.Getenv("ENSURE_TEST_KUBERNETES"))
	for attempt := 1; ; attempt++ {
		c := &Cluster{}
		err := c.start(ctx, options)
		if err == nil {
			return c, nil
		}
		c.Stop()
		if !errors.Is(err, errPortTaken) || attempt == 3 {
			return nil, fmt.Errorf("starting a Kubernetes control plane: %w", err)
		}
	}
}

func (c *Cluster) start(ctx context.Context, options Options) (err error) {
	if c.dir, err = os.MkdirTemp("", "kubetest"); err != nil {
		return err
	}
	ports, err := freePorts(ctx, 3)
	if err != nil {
		return err
	}
	if err := c.writeCredentials("https://127.0.0.1:" + ports[0]); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.defineServers(options, ports[0], ports[1], ports[2]); err != nil {
		return err
	}
	for _, s := range []*server{c.etcd, c.apiServer, c.controller} {
		if err := s.start(ctx); err != nil {
			return err
		}
	}
	c.Kubelet, err = startKubelet(ctx, c.core)
	return err
}

func (c *Cluster) writeCredentials(host string) (err error) {
	if c.authority, err = newAuthority(); err != nil {
		return err
	}
	cert, key, err := c.authority.issue("kube-apiserver")
	if err != nil {
		return err
	}
	c.Access = Access{Host: host, CACert: c.authority.pem, Token: rand.Text()}
	c.Kubeconfig = c.file("kubeconfig")
	for name, content := range map[string][]byte{
		"ca.crt": c.CACert, "server.crt": cert, "server.key": key,
		"tokens.csv": []byte(c.Token + ",admin,admin,system:masters\n"),
		"kubeconfig": []byte(c.KubeconfigText()),
	} {
		if err := os.WriteFile(c.file(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) connect() (err error) {
	c.Config = c.RESTConfig()
	if c.Dynamic, err = dynamic.NewForConfig(c.Config); err != nil {
		return err
	}
	c.core, err = coreClient(c.Config)
	return err
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

// Stop ends every process and removes every file.
func (c *Cluster) Stop() {
	if c.Kubelet != nil {
		c.Kubelet.stop()
	}
	for _, s := range []*server{c.controller, c.apiServer, c.etcd} {
		s.kill()
	}
	_ = os.RemoveAll(c.dir)
}

// RestartAPIServer kills the API server and returns once a new one is ready at
// the same address. Every user of the cluster feels it, and the controllers
// take some seconds more to reconnect; a Proxy's Outage is cheaper.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.apiServer.kill()
	return c.apiServer.start(ctx)
}
