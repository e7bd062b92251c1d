package kubetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/internal/tools"
)

// Deployments is the resource that most tests are about.
var Deployments = resource("apps", "deployments")

var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Main runs a package's tests and then stops the Shared cluster. Call it from
// TestMain, which may simply return afterwards.
func Main(m *testing.M) int {
	defer func() {
		if shared.cluster != nil {
			shared.cluster.Stop()
		}
	}()
	return m.Run()
}

// Shared returns this process's cluster, starting it on first use. With -short
// it skips the test.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	skipIfShort(t)
	shared.once.Do(func() { shared.cluster, shared.err = Start(context.Background(), Options{}) })
	must(t, shared.err)
	return shared.cluster
}

// New starts a cluster for one test alone. With -short it skips the test.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	skipIfShort(t)
	c, err := Start(t.Context(), options)
	must(t, err)
	t.Cleanup(c.Stop)
	return c
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a cluster")
	}
}

// Namespace makes a fresh namespace. It lasts as long as the cluster, because
// deleting one is slow.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	name := unique("test")
	c.create(t, resource("", "namespaces"), "", "Namespace", name, nil)
	// Pods are refused until their service account exists.
	must(t, poll(t.Context(), c.serves("/api/v1/namespaces/"+name+"/serviceaccounts/default")))
	return name
}

// Get returns an object, or nil if it is definitely absent.
func (c *Cluster) Get(t testing.TB, kind schema.GroupVersionResource, namespace, name string) *unstructured.Unstructured {
	t.Helper()
	object, err := c.Dynamic.Resource(kind).Namespace(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(t, err)
	return object
}

// Pods lists a namespace's pods by name.
func (c *Cluster) Pods(t testing.TB, namespace string) []corev1.Pod {
	t.Helper()
	var list corev1.PodList
	must(t, c.core.Get().Namespace(namespace).Resource("pods").Do(t.Context()).Into(&list))
	return list.Items
}

// AwaitRollout waits until a Deployment has all its replicas, updated and available.
func (c *Cluster) AwaitRollout(t testing.TB, namespace, name string) {
	t.Helper()
	Eventually(t, "the rollout of "+namespace+"/"+name, func() bool {
		object := c.Get(t, Deployments, namespace, name)
		if object == nil {
			return false
		}
		count := func(path ...string) int64 {
			n, _, _ := unstructured.NestedInt64(object.Object, path...)
			return n
		}
		want := count("spec", "replicas")
		return count("status", "observedGeneration") == object.GetGeneration() && count("status", "replicas") == want &&
			count("status", "updatedReplicas") == want && count("status", "availableReplicas") == want
	})
}

// RunKubectl runs kubectl as the administrator and returns its standard output.
func (c *Cluster) RunKubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	return c.run(ctx, "kubectl", stdin, args)
}

// RunHelm runs the Helm CLI against the cluster, and returns its standard output.
func (c *Cluster) RunHelm(ctx context.Context, args ...string) (string, error) {
	return c.run(ctx, "helm", "", args)
}

// RunTool runs a program, such as helm@3.19.0, as an administrator of the cluster.
func (c *Cluster) RunTool(ctx context.Context, tool string, args ...string) (string, error) {
	return c.run(ctx, tool, "", args)
}

func (c *Cluster) run(ctx context.Context, tool, stdin string, args []string) (string, error) {
	path, err := tools.Path(tool)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + c.dir, "GOGC=400", "GOMAXPROCS=1"}
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", tool, strings.Join(args, " "), err, &stderr)
	}
	return string(out), nil
}

// Kubectl is RunKubectl for a command that must succeed.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := c.RunKubectl(t.Context(), "", args...)
	must(t, err)
	return out
}

// Helm runs a helm command that must succeed, as the administrator, and returns
// its standard output.
func (c *Cluster) Helm(t testing.TB, args ...string) string {
	t.Helper()
	out, err := c.RunHelm(t.Context(), args...)
	must(t, err)
	return out
}

// Apply runs "kubectl apply", client-side unless flags say otherwise.
func (c *Cluster) Apply(t testing.TB, namespace, manifest string, flags ...string) {
	t.Helper()
	_, err := c.RunKubectl(t.Context(), manifest, append([]string{"apply", "--namespace=" + namespace, "--filename=-"}, flags...)...)
	must(t, err)
}

// Eventually polls until condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	must(t, poll(t.Context(), func(context.Context) error {
		if !condition() {
			return errors.New("still waiting for " + what)
		}
		return nil
	}))
}

type fields = map[string]any

func (c *Cluster) create(t testing.TB, target schema.GroupVersionResource, namespace, kind, name string, body fields, subresource ...string) *unstructured.Unstructured {
	t.Helper()
	object := fields{"apiVersion": target.GroupVersion().String(), "kind": kind, "metadata": fields{"name": name}}
	maps.Copy(object, body)
	reply, err := c.Dynamic.Resource(target).Namespace(namespace).
		Create(t.Context(), &unstructured.Unstructured{Object: object}, metav1.CreateOptions{}, subresource...)
	must(t, err)
	return reply
}

func resource(group, name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: name}
}

var serial atomic.Int64

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
