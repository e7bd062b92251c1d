package released

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"terraform-provider-ensure/backends/rancher/ranchertest"
)

const (
	_ ranchertest.Failure = ranchertest.EmptyFile
	_ ranchertest.Kind    = ranchertest.Hosted
	_ ranchertest.Kind    = ranchertest.Imported
	_ ranchertest.Failure = ranchertest.NodeFails
	_ ranchertest.Failure = ranchertest.OperationCanceled
	_ ranchertest.Failure = ranchertest.OperationFails
	_ ranchertest.Kind    = ranchertest.Provisioned
	_ ranchertest.Kind    = ranchertest.RKE1
	_ ranchertest.Stage   = ranchertest.Removing
	_ ranchertest.Stage   = ranchertest.Reporting
	_ ranchertest.Stage   = ranchertest.Restarting
	_ string              = ranchertest.S3AccessKey
	_ string              = ranchertest.S3SecretKey
	_ ranchertest.Stage   = ranchertest.Saving
	_ ranchertest.Stage   = ranchertest.Unprocessed
	_ ranchertest.Failure = ranchertest.UploadFails
	_ ranchertest.Version = ranchertest.V2_11
	_ ranchertest.Version = ranchertest.V2_12
	_ ranchertest.Version = ranchertest.V2_15
)

var (
	_ = is[*string](&new(ranchertest.Backup).UID)
	_ = is[*map[string]string](&new(ranchertest.Backup).Labels)
	_ = is[*map[string]string](&new(ranchertest.Backup).Annotations)
	_ = is[*bool](&new(ranchertest.Backup).Manual)
	_ = is[*bool](&new(ranchertest.Backup).Ended)
	_ = is[*string](&new(ranchertest.Cluster).ID)
	_ = is[*string](&new(ranchertest.Cluster).Name)
	_ = is[func(*ranchertest.Cluster, context.Context) (map[string]ranchertest.Backup, error)]((*ranchertest.Cluster).Backups)
	_ = is[func(*ranchertest.Cluster, context.Context) (int64, map[string]string, error)]((*ranchertest.Cluster).Counter)
	_ = is[func(*ranchertest.Cluster, context.Context, string) error]((*ranchertest.Cluster).Delete)
	_ = is[func(*ranchertest.Cluster, context.Context, string) error]((*ranchertest.Cluster).DeleteFiles)
	_ = is[func(*ranchertest.Cluster) error]((*ranchertest.Cluster).Err)
	_ = is[func(*ranchertest.Cluster, ranchertest.Failure, string)]((*ranchertest.Cluster).FailNext)
	_ = is[func(*ranchertest.Cluster, context.Context) ([]string, error)]((*ranchertest.Cluster).Files)
	_ = is[func(*ranchertest.Cluster, ranchertest.Stage)]((*ranchertest.Cluster).HoldAt)
	_ = is[func(*ranchertest.Cluster)]((*ranchertest.Cluster).Remove)
	_ = is[func(*ranchertest.Cluster, context.Context, string, map[string]string) error]((*ranchertest.Cluster).Request)
	_ = is[func(*ranchertest.Cluster)]((*ranchertest.Cluster).Resume)
	_ = is[func(*ranchertest.Cluster, context.Context, map[string]string) error]((*ranchertest.Cluster).SetAnnotations)
	_ = is[func(*ranchertest.Cluster, context.Context, int64) error]((*ranchertest.Cluster).SetGeneration)
	_ = is[func(*ranchertest.Cluster, context.Context, string, map[string]string) error]((*ranchertest.Cluster).SetLabels)
	_ = is[func(*ranchertest.Cluster)]((*ranchertest.Cluster).SetReady)
	_ = is[func(*ranchertest.Cluster, context.Context, string, map[string]string) error]((*ranchertest.Cluster).Take)
	_ = is[func(*ranchertest.Cluster) int]((*ranchertest.Cluster).Taken)
	_ = is[*ranchertest.Kind](&new(ranchertest.ClusterSpec).Kind)
	_ = is[*string](&new(ranchertest.ClusterSpec).ID)
	_ = is[*int](&new(ranchertest.ClusterSpec).Nodes)
	_ = is[*bool](&new(ranchertest.ClusterSpec).S3)
	_ = is[*bool](&new(ranchertest.ClusterSpec).Provisioning)
	_ = is[*string](&new(ranchertest.ClusterSpec).Owner)
	_ = is[*bool](&new(ranchertest.ClusterSpec).NoBackupConfig)
	_ = is[*bool](&new(ranchertest.ClusterSpec).NoRecurring)
	_ map[ranchertest.ClusterSpec]bool
	_ = (*ranchertest.Failure)((*int)(nil))
	_ = (*ranchertest.Kind)((*int)(nil))
	_ = is[**rest.Config](&new(ranchertest.Options).Kube)
	_ = is[*ranchertest.Version](&new(ranchertest.Options).Version)
	_ = is[*bool](&new(ranchertest.Options).TLS)
	_ = is[*time.Duration](&new(ranchertest.Options).Step)
	_ = is[*int](&new(ranchertest.Options).PageSize)
	_ = is[*func(http.Handler) http.Handler](&new(ranchertest.Options).Wrap)
	_ = is[*string](&new(ranchertest.Server).URL)
	_ = is[*string](&new(ranchertest.Server).Token)
	_ = is[*string](&new(ranchertest.Server).CACert)
	_ = is[func(*ranchertest.Server, context.Context, ranchertest.ClusterSpec) (*ranchertest.Cluster, error)]((*ranchertest.Server).AddCluster)
	_ = is[func(*ranchertest.Server, string) string]((*ranchertest.Server).AddUser)
	_ = is[func(*ranchertest.Server)]((*ranchertest.Server).Close)
	_ = is[func(*ranchertest.Server) []string]((*ranchertest.Server).Env)
	_ = is[func(*ranchertest.Server, http.ResponseWriter, *http.Request)]((*ranchertest.Server).ServeHTTP)
	_ = is[func(*ranchertest.Server, ranchertest.Version)]((*ranchertest.Server).Upgrade)
	_ = (*ranchertest.Stage)((*int)(nil))
	_ = is[func(context.Context, ranchertest.Options) (*ranchertest.Server, error)](ranchertest.Start)
	_ = (*ranchertest.Version)((*int)(nil))
)
