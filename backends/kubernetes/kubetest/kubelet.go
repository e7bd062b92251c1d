package kubetest

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apifields "k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const nodeName = "kubetest"

// Kubelet simulates the scheduler and the one node. It runs nothing: it
// sets each container's status by the last element of its image's name, so
// "missing", "missing:2" and "example.com/missing" are alike.
//
//	missing        ErrImagePull for a second, then ImagePullBackOff
//	invalid        InvalidImageName
//	configerror    CreateContainerConfigError
//	crash          exits with 1, then CrashLoopBackOff with up to 5 restarts
//	oom            as crash, but OOMKilled
//	unschedulable  the pod is not scheduled
//	never          runs and never becomes ready
//	slow:3s        runs, and becomes ready after that long
//	linger:3s      ready at once; its pod takes that long to terminate
//	anything else  ready at once
//
// Init containers, and containers that are not always restarted such as a
// Job's, exit with 0 where others would become ready. With restartPolicy Never
// a crash fails the pod.
//
// A LoadBalancer Service gets an address in 127.78.0.0/16 after a second. One
// with a loadBalancerClass never does.
type Kubelet struct {
	client rest.Interface
	pods   cache.Store
	queue  workqueue.TypedDelayingInterface[string]
	stop   func()

	mu       sync.Mutex
	treated  map[subject]string
	episodes map[types.UID]episode
	ready    map[string]map[string]time.Time // By namespace and pod.
}

// subject is one pod, or one image throughout a namespace.
type subject struct{ namespace, pod, image string }

// episode is a stretch of a pod's life with the same behaviours.
type episode struct {
	behaviours behaviours
	since      time.Time
}

// Treat makes an image, written as in the pod, behave in namespace like the
// image as, in running pods too.
func (k *Kubelet) Treat(namespace, image, as string) {
	k.treat(subject{namespace: namespace, image: image}, as)
}

// Heal makes an image work in namespace.
func (k *Kubelet) Heal(namespace, image string) { k.Treat(namespace, image, "healthy") }

// TreatPod makes one pod's containers behave like the image as; "crash" makes a
// running pod unhealthy.
func (k *Kubelet) TreatPod(namespace, pod, as string) {
	k.treat(subject{namespace: namespace, pod: pod}, as)
}

// ReadyTimes tells when each pod of a namespace, deleted ones included, was
// last made ready: just before the write was sent.
func (k *Kubelet) ReadyTimes(namespace string) map[string]time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.ready[namespace])
}

func (k *Kubelet) treat(s subject, as string) {
	k.mu.Lock()
	k.treated[s] = as
	k.mu.Unlock()
	for _, key := range k.pods.ListKeys() {
		k.queue.Add(key)
	}
}

// coreClient speaks core/v1 in protobuf, which costs far less than JSON under
// the race detector.
func coreClient(base *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(base)
	config.APIPath, config.GroupVersion, config.UserAgent = "/api", &corev1.SchemeGroupVersion, "kubelet"
	config.ContentType = runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(config)
}

func startKubelet(ctx context.Context, client rest.Interface) (*Kubelet, error) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: nodeName, Labels: map[string]string{corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux"},
	}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	if err := client.Post().Resource("nodes").Body(node).Do(ctx).Error(); err != nil {
		return nil, fmt.Errorf("registering the node: %w", err)
	}

	k := &Kubelet{
		client: client, queue: workqueue.NewTypedDelayingQueue[string](),
		treated: map[subject]string{}, episodes: map[types.UID]episode{}, ready: map[string]map[string]time.Time{},
	}
	enqueue := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			k.queue.Add(key)
		}
	}
	pods, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, "pods", metav1.NamespaceAll, apifields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }},
	})
	k.pods = pods

	ctx, cancel := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	running.Go(func() { runLoadBalancer(ctx, client) })
	for range 4 {
		running.Go(func() { k.work(ctx) })
	}
	k.stop = func() {
		cancel()
		k.queue.ShutDown()
		running.Wait()
	}
	return k, nil
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		key, closed := k.queue.Get()
		if closed {
			return
		}
		object, _, _ := k.pods.GetByKey(key)
		if pod, ok := object.(*corev1.Pod); ok {
			again, err := k.sync(ctx, pod)
			if err != nil {
				again = 200 * time.Millisecond
			}
			if again > 0 {
				k.queue.AddAfter(key, again)
			}
		}
		k.queue.Done(key)
	}
}

// sync takes one step for pod and says when time alone will call for the next.
func (k *Kubelet) sync(ctx context.Context, pod *corev1.Pod) (again time.Duration, err error) {
	about := func(verb string) *rest.Request {
		return k.client.Verb(verb).Namespace(pod.Namespace).Resource("pods").Name(pod.Name)
	}
	e := k.episode(pod)
	age := time.Since(e.since)
	switch {
	case pod.DeletionTimestamp != nil:
		if left := e.behaviours.linger() - age; left > 0 {
			return left, nil
		}
		options := metav1.NewDeleteOptions(0)
		options.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
		return 0, about("DELETE").Body(options).Do(ctx).Error()
	case pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed, len(pod.Spec.SchedulingGates) > 0:
		return 0, nil
	case pod.Spec.NodeName == "" && !e.behaviours.unschedulable():
		return 0, about("POST").SubResource("binding").Body(&corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
		}).Do(ctx).Error()
	}

	next := pod.DeepCopy()
	again = setStatus(next, e, age)
	if equality.Semantic.DeepEqual(pod.Status, next.Status) {
		return again, nil
	}
	if isReady(next) && !isReady(pod) {
		k.noteReady(pod)
	}
	return again, about("PUT").SubResource("status").Body(next).Do(ctx).Error()
}

// episode starts anew when the pod's behaviours change or it begins to terminate.
func (k *Kubelet) episode(pod *corev1.Pod) episode {
	k.mu.Lock()
	defer k.mu.Unlock()
	current := behavioursOf(pod, func(image string) string {
		for _, s := range []subject{{namespace: pod.Namespace, pod: pod.Name}, {namespace: pod.Namespace, image: image}} {
			if as, ok := k.treated[s]; ok {
				return as
			}
		}
		return image
	})
	key := pod.UID
	if pod.DeletionTimestamp != nil {
		key += "/terminating"
	}
	if !maps.Equal(k.episodes[key].behaviours, current) {
		k.episodes[key] = episode{current, time.Now()}
	}
	return k.episodes[key]
}

func (k *Kubelet) noteReady(pod *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ready[pod.Namespace] == nil {
		k.ready[pod.Namespace] = map[string]time.Time{}
	}
	k.ready[pod.Namespace][pod.Name] = time.Now()
}
