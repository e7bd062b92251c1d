package kubetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"terraform-provider-ensure/internal/proc"
	"terraform-provider-ensure/internal/tools"
)

// patience bounds every wait. It is generous for the sake of busy machines.
const patience = 3 * time.Minute

var errPortTaken = errors.New("another process took the port")

// server is one control plane process.
type server struct {
	tool    string
	dir     string
	args    []string
	ready   func(context.Context) error
	process *proc.Process
}

func (c *Cluster) defineServers(options Options, apiPort, etcdPort, peerPort string) error {
	suffix := ""
	if options.Version != "" {
		suffix = "@" + options.Version
	}
	etcd, peer := "http://127.0.0.1:"+etcdPort, "http://127.0.0.1:"+peerPort
	c.etcdURL = etcd
	c.etcd = &server{tool: "etcd", dir: c.dir, ready: listening("127.0.0.1:" + etcdPort), args: []string{
		"--data-dir=" + c.file("etcd-data"), "--unsafe-no-fsync",
		"--listen-client-urls=" + etcd, "--advertise-client-urls=" + etcd,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}}
	c.apiServer = &server{tool: "kube-apiserver" + suffix, dir: c.dir, ready: c.serves("/readyz"), args: append([]string{
		"--etcd-servers=" + etcd,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + apiPort,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=" + servicePrefix + "0.0/16",
		"--tls-cert-file=" + c.file("server.crt"), "--tls-private-key-file=" + c.file("server.key"),
		"--client-ca-file=" + c.file("ca.crt"), "--token-auth-file=" + c.file("tokens.csv"),
		"--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.file("server.crt"), "--service-account-signing-key-file=" + c.file("server.key"),
		"--enable-priority-and-fairness=false", "--profiling=false",
		// No node controller runs to lift the not-ready taint.
		"--disable-admission-plugins=TaintNodesByCondition",
	}, options.APIServerFlags...)}
	c.controller = &server{
		tool: "kube-controller-manager" + suffix, dir: c.dir,
		ready: c.serves("/api/v1/namespaces/default/serviceaccounts/default"),
		args: []string{
			"--kubeconfig=" + c.Kubeconfig, "--secure-port=0", "--leader-elect=false",
			"--kube-api-qps=1000", "--kube-api-burst=2000",
			"--service-account-private-key-file=" + c.file("server.key"), "--root-ca-file=" + c.file("ca.crt"),
			"--controllers=deployment,replicaset,statefulset,daemonset,job,garbagecollector,namespace,serviceaccount,resourcequota," +
				"serviceaccount-token,pvc-protection,clusterrole-aggregation,ttl-after-finished",
		},
	}
	// Name a missing tool before anything has been started.
	for _, s := range []*server{c.etcd, c.apiServer, c.controller} {
		if _, err := tools.Path(s.tool); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) serves(path string) func(context.Context) error {
	return func(ctx context.Context) error { return c.core.Get().AbsPath(path).MaxRetries(0).Do(ctx).Error() }
}

func listening(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func (s *server) start(ctx context.Context) error {
	path, err := tools.Path(s.tool)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, filepath.Base(path)+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), path, s.args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.Env = []string{"GOGC=300", "ETCD_UNSUPPORTED_ARCH=arm64"}
	if s.process, err = proc.Start(cmd); err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func(process *proc.Process) {
		select {
		case <-process.Done():
			cancel(errors.New("it exited"))
		case <-ctx.Done():
		}
	}(s.process)
	if err = poll(ctx, s.ready); err == nil {
		return nil
	}
	output, _ := os.ReadFile(log.Name())
	if bytes.Contains(output, []byte("address already in use")) {
		err = errPortTaken
	}
	return fmt.Errorf("waiting for %s: %w; its log ends:\n%s", s.tool, err, output[max(0, len(output)-2000):])
}

func (s *server) kill() {
	if s != nil && s.process != nil {
		s.process.Kill()
	}
}

// poll tries check until it passes.
func poll(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (last: %w)", context.Cause(ctx), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func freePorts(ctx context.Context, n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Held until all are chosen, so that they differ.
		if _, ports[i], err = net.SplitHostPort(listener.Addr().String()); err != nil {
			return nil, err
		}
	}
	return ports, nil
}
