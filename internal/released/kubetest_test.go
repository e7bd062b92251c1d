package released

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

var (
	_ = is[*string](&new(kubetest.Access).Host)
	_ = is[*[]byte](&new(kubetest.Access).CACert)
	_ = is[*string](&new(kubetest.Access).Token)
	_ = is[*[]byte](&new(kubetest.Access).ClientCert)
	_ = is[*[]byte](&new(kubetest.Access).ClientKey)
	_ = is[func(kubetest.Access) []string](kubetest.Access.Env)
	_ = is[func(kubetest.Access) string](kubetest.Access.KubeconfigText)
	_ = is[func(kubetest.Access, testing.TB) (*faults.Proxy, kubetest.Access)](kubetest.Access.Proxy)
	_ = is[func(kubetest.Access) *rest.Config](kubetest.Access.RESTConfig)
	_ = is[*kubetest.Access](&new(kubetest.Cluster).Access)
	_ = is[*string](&new(kubetest.Cluster).Kubeconfig)
	_ = is[**rest.Config](&new(kubetest.Cluster).Config)
	_ = is[*dynamic.Interface](&new(kubetest.Cluster).Dynamic)
	_ = is[**kubetest.Kubelet](&new(kubetest.Cluster).Kubelet)
	_ = is[func(*kubetest.Cluster, testing.TB, string, string, ...string)]((*kubetest.Cluster).Apply)
	_ = is[func(*kubetest.Cluster, testing.TB, string, string)]((*kubetest.Cluster).AwaitRollout)
	_ = is[func(*kubetest.Cluster, testing.TB, string, ...rbacv1.PolicyRule) kubetest.Access]((*kubetest.Cluster).CertificateUser)
	_ = is[func(kubetest.Cluster) []string](kubetest.Cluster.Env)
	_ = is[func(*kubetest.Cluster, testing.TB, schema.GroupVersionResource, string, string) *unstructured.Unstructured]((*kubetest.Cluster).Get)
	_ = is[func(kubetest.Cluster) string](kubetest.Cluster.KubeconfigText)
	_ = is[func(*kubetest.Cluster, testing.TB, ...string) string]((*kubetest.Cluster).Kubectl)
	_ = is[func(*kubetest.Cluster, testing.TB) string]((*kubetest.Cluster).Namespace)
	_ = is[func(*kubetest.Cluster, testing.TB, string) []corev1.Pod]((*kubetest.Cluster).Pods)
	_ = is[func(kubetest.Cluster, testing.TB) (*faults.Proxy, kubetest.Access)](kubetest.Cluster.Proxy)
	_ = is[func(kubetest.Cluster) *rest.Config](kubetest.Cluster.RESTConfig)
	_ = is[func(*kubetest.Cluster, context.Context) error]((*kubetest.Cluster).RestartAPIServer)
	_ = is[func(*kubetest.Cluster, context.Context, string, ...string) (string, error)]((*kubetest.Cluster).RunKubectl)
	_ = is[func(*kubetest.Cluster)]((*kubetest.Cluster).Stop)
	_ = is[func(*kubetest.Cluster, testing.TB, string, ...rbacv1.PolicyRule) kubetest.Access]((*kubetest.Cluster).User)
	_ = is[*schema.GroupVersionResource](&kubetest.Deployments)
	_ = is[func(testing.TB, string, func() bool)](kubetest.Eventually)
	_ kubetest.Kubelet
	_ = is[func(*kubetest.Kubelet, string, string)]((*kubetest.Kubelet).Heal)
	_ = is[func(*kubetest.Kubelet, string) map[string]time.Time]((*kubetest.Kubelet).ReadyTimes)
	_ = is[func(*kubetest.Kubelet, string, string, string)]((*kubetest.Kubelet).Treat)
	_ = is[func(*kubetest.Kubelet, string, string, string)]((*kubetest.Kubelet).TreatPod)
	_ = is[func(*testing.M) int](kubetest.Main)
	_ = is[func(testing.TB, kubetest.Options) *kubetest.Cluster](kubetest.New)
	_ = is[*string](&new(kubetest.Options).Version)
	_ = is[*[]string](&new(kubetest.Options).APIServerFlags)
	_ = is[func(string, string, ...string) rbacv1.PolicyRule](kubetest.Rule)
	_ = is[func(testing.TB) *kubetest.Cluster](kubetest.Shared)
	_ = is[func(context.Context, kubetest.Options) (*kubetest.Cluster, error)](kubetest.Start)
)
