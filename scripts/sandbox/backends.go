package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/backends/rancher/ranchertest"
)

// The names that examples/quickstart and examples/demo use.
const (
	shopProject      = "11111111111111111111111111111111"
	analyticsProject = "22222222222222222222222222222222"
	rke1Cluster      = "c-rke01"
	rke2Cluster      = "c-m-rke2"
)

const webDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: "nginx:1.27"}
`

type backends struct {
	kube    *kubetest.Cluster
	ovh     *ovhtest.Server
	rancher *ranchertest.Server
	rke1    *ranchertest.Cluster
}

// start also makes, without the provider, what the quickstart will adopt.
func (b *backends) start(ctx context.Context) (err error) {
	b.ovh = ovhtest.Start(ovhtest.Options{TaskDuration: time.Second})
	b.ovh.Attach(ovhtest.VRack, ovhtest.Project(shopProject))

	if b.kube, err = kubetest.Start(ctx, kubetest.Options{}); err != nil {
		return err
	}
	if _, err := b.kube.RunKubectl(ctx, webDeployment, "apply", "--filename=-"); err != nil {
		return err
	}

	if b.rancher, err = ranchertest.Start(ctx, ranchertest.Options{Kube: b.kube.Config, Step: 200 * time.Millisecond}); err != nil {
		return err
	}
	if b.rke1, err = b.rancher.AddCluster(ctx, ranchertest.ClusterSpec{ID: rke1Cluster}); err != nil {
		return err
	}
	if _, err := b.rancher.AddCluster(ctx, ranchertest.ClusterSpec{ID: rke2Cluster, Kind: ranchertest.Provisioned}); err != nil {
		return err
	}
	_, err = b.kube.RunKubectl(ctx, "", "rollout", "status", "deployment/web", "--timeout=3m")
	return err
}

// stop ends whatever start got to.
func (b *backends) stop() {
	if b.rancher != nil {
		b.rancher.Close()
	}
	if b.kube != nil {
		b.kube.Stop()
	}
	if b.ovh != nil {
		b.ovh.Close()
	}
}

func (b *backends) env() []string {
	return slices.Concat([]string{"KUBE_CONFIG_PATH=" + b.kube.Kubeconfig, "KUBECONFIG=" + b.kube.Kubeconfig}, b.ovh.Env(), b.rancher.Env())
}

func (b *backends) describe() string {
	return fmt.Sprintf(`
  Kubernetes  %s
              real etcd, API server and controllers; the node is SIMULATED, so no container runs
              has the Deployment default/web, made with kubectl apply
  OVHcloud    %s
              SIMULATED vRack API, with the vRacks %s and %s
              has the project %s in the first
  Rancher     %s
              SIMULATED Rancher 2.11, with the clusters %s (RKE1) and %s (RKE2)
`, b.kube.Host, b.ovh.URL, ovhtest.VRack, ovhtest.OtherVRack, shopProject, b.rancher.URL, rke1Cluster, rke2Cluster)
}
