package kubetest

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apifields "k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Both ranges are on loopback, because the API server dials the Service of a
// webhook or an APIService.
const (
	servicePrefix      = "127.77."
	loadBalancerPrefix = "127.78."
)

// loadBalancerDelay is long enough that a client which does not wait for the
// address misses it.
const loadBalancerDelay = time.Second

// runLoadBalancer gives LoadBalancer Services their addresses until ctx ends.
func runLoadBalancer(ctx context.Context, client rest.Interface) {
	var pending sync.WaitGroup
	defer pending.Wait()
	handle := func(object any) {
		if service, ok := object.(*corev1.Service); ok && needsAddress(service) {
			pending.Go(func() { assignAddress(ctx, client, service.Namespace, service.Name) })
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, "services", metav1.NamespaceAll, apifields.Everything()),
		ObjectType:    &corev1.Service{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }},
	})
	informer.RunWithContext(ctx)
}

func needsAddress(service *corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer && service.Spec.LoadBalancerClass == nil &&
		len(service.Status.LoadBalancer.Ingress) == 0
}

func assignAddress(ctx context.Context, client rest.Interface, namespace, name string) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(loadBalancerDelay):
	}
	// A test that waits for the address reports a failure here.
	_ = poll(ctx, func(ctx context.Context) error {
		var service corev1.Service
		err := client.Get().Namespace(namespace).Resource("services").Name(name).Do(ctx).Into(&service)
		switch {
		case apierrors.IsNotFound(err), err == nil && !needsAddress(&service):
			return nil
		case err != nil:
			return err
		}
		address := strings.Replace(service.Spec.ClusterIP, servicePrefix, loadBalancerPrefix, 1)
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
		return client.Put().Namespace(namespace).Resource("services").Name(name).SubResource("status").Body(&service).Do(ctx).Error()
	})
}
