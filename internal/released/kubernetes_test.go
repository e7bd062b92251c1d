package released

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes"
)

const (
	_ int               = kubernetes.DefaultQPS
	_ kubernetes.Writer = kubernetes.KubectlWriter
	_ kubernetes.Writer = kubernetes.ManifestWriter
	_ kubernetes.Writer = kubernetes.NoWriter
	_ kubernetes.Writer = kubernetes.TypedWriter
)

var (
	_ = (*kubernetes.Adjustments)((*map[string]string)(nil))
	_ = is[func(map[string]any, []kubernetes.Path) error](kubernetes.CheckCreateOnly)
	_ = is[func(map[string]any, map[string]any, []kubernetes.Path) error](kubernetes.CheckSelector)
	_ kubernetes.Client
	_ = is[func(*kubernetes.Client, context.Context, kubernetes.Ref, string) ([]kubernetes.Ref, error)]((*kubernetes.Client).List)
	_ = is[func(*kubernetes.Client, context.Context, string, string) (string, error)]((*kubernetes.Client).PreferredVersion)
	_ = is[func(*kubernetes.Client, context.Context, kubernetes.Desired) (*kubernetes.Target, error)]((*kubernetes.Client).Target)
	_ = is[*[]string](&new(kubernetes.Config).Paths)
	_ = is[*string](&new(kubernetes.Config).Context)
	_ = is[*string](&new(kubernetes.Config).AuthInfo)
	_ = is[*string](&new(kubernetes.Config).Cluster)
	_ = is[*bool](&new(kubernetes.Config).InCluster)
	_ = is[*string](&new(kubernetes.Config).Host)
	_ = is[*string](&new(kubernetes.Config).TLSServerName)
	_ = is[*string](&new(kubernetes.Config).ProxyURL)
	_ = is[*string](&new(kubernetes.Config).CACertificate)
	_ = is[*bool](&new(kubernetes.Config).Insecure)
	_ = is[*string](&new(kubernetes.Config).Token)
	_ = is[*string](&new(kubernetes.Config).Username)
	_ = is[*string](&new(kubernetes.Config).Password)
	_ = is[*string](&new(kubernetes.Config).ClientCertificate)
	_ = is[*string](&new(kubernetes.Config).ClientKey)
	_ = is[**kubernetes.Exec](&new(kubernetes.Config).Exec)
	_ = is[*float32](&new(kubernetes.Config).QPS)
	_ = is[*string](&new(kubernetes.Config).UserAgent)
	_ = is[*map[string]any](&new(kubernetes.Desired).Content)
	_ = is[*map[string]any](&new(kubernetes.Desired).Prior)
	_ = is[*kubernetes.Adjustments](&new(kubernetes.Desired).Adjustments)
	_ = is[*[]kubernetes.Path](&new(kubernetes.Desired).CreateOnly)
	_ = is[*[]kubernetes.Path](&new(kubernetes.Desired).PriorCreateOnly)
	_ = is[*bool](&new(kubernetes.Desired).Prune)
	_ = is[*bool](&new(kubernetes.Desired).PreventRestart)
	_ = is[*bool](&new(kubernetes.Desired).Wait)
	_ = is[*string](&new(kubernetes.Desired).WaitFor)
	_ = is[*time.Duration](&new(kubernetes.Desired).Grace)
	_ = is[*bool](&new(kubernetes.Desired).WasReady)
	_ = is[*bool](&new(kubernetes.Desired).Hurried)
	_ = is[*func(summary string, detail string)](&new(kubernetes.Desired).Warn)
	_ = is[*func(path string) int](&new(kubernetes.Desired).Line)
	_ = is[*map[string]any](&new(kubernetes.Drift).Content)
	_ = is[*bool](&new(kubernetes.Drift).Changed)
	_ = is[*bool](&new(kubernetes.Drift).ByProvider)
	_ = is[func(map[string]any, map[string]any, []kubernetes.Path) bool](kubernetes.Equivalent)
	_ = is[*string](&new(kubernetes.Exec).APIVersion)
	_ = is[*string](&new(kubernetes.Exec).Command)
	_ = is[*[]string](&new(kubernetes.Exec).Args)
	_ = is[*map[string]string](&new(kubernetes.Exec).Env)
	_ = is[*string](&new(kubernetes.ImmutableError).Field)
	_ = is[*string](&new(kubernetes.ImmutableError).Live)
	_ = is[*string](&new(kubernetes.ImmutableError).Declared)
	_ map[kubernetes.ImmutableError]bool
	_ = is[func(*kubernetes.ImmutableError) string]((*kubernetes.ImmutableError).Error)
	_ = is[*[]string](&new(kubernetes.InvalidError).Problems)
	_ = is[*bool](&new(kubernetes.InvalidError).Partial)
	_ = is[func(*kubernetes.InvalidError) string]((*kubernetes.InvalidError).Error)
	_ = is[*bool](&new(kubernetes.Live).Ready)
	_ = is[func(kubernetes.Live) kubernetes.Adjustments](kubernetes.Live.Adjustments)
	_ = is[func(kubernetes.Live) map[string]any](kubernetes.Live.Declaration)
	_ = is[func(kubernetes.Live) kubernetes.Drift](kubernetes.Live.Drift)
	_ = is[func(kubernetes.Live) []string](kubernetes.Live.Managers)
	_ = is[func(kubernetes.Live) *unstructured.Unstructured](kubernetes.Live.Object)
	_ = is[func(kubernetes.Live) kubernetes.Ref](kubernetes.Live.Ref)
	_ = is[func(kubernetes.Live) kubernetes.Writer](kubernetes.Live.TerraformWriter)
	_ = is[func(kubernetes.Config) (*kubernetes.Client, error)](kubernetes.NewClient)
	_ = is[*error](&new(kubernetes.NotReadyError).Err)
	_ map[kubernetes.NotReadyError]bool
	_ = is[func(*kubernetes.NotReadyError) string]((*kubernetes.NotReadyError).Error)
	_ = is[func(*kubernetes.NotReadyError) error]((*kubernetes.NotReadyError).Unwrap)
	_ = is[func(string) (kubernetes.Path, error)](kubernetes.ParsePath)
	_ kubernetes.Path
	_ = is[func(kubernetes.Path) string](kubernetes.Path.String)
	_ = is[*adopt.Object[kubernetes.Live]](&new(kubernetes.Preview).Found)
	_ = is[*[]string](&new(kubernetes.Preview).Changes)
	_ = is[*[]string](&new(kubernetes.Preview).Restarts)
	_ = is[*bool](&new(kubernetes.Preview).RunsPods)
	_ = is[*[]string](&new(kubernetes.Preview).Leftovers)
	_ = is[*bool](&new(kubernetes.Preview).Incomplete)
	_ = is[*error](&new(kubernetes.Preview).Refusal)
	_ = is[*string](&new(kubernetes.Ref).APIVersion)
	_ = is[*string](&new(kubernetes.Ref).Kind)
	_ = is[*string](&new(kubernetes.Ref).Namespace)
	_ = is[*string](&new(kubernetes.Ref).Name)
	_ map[kubernetes.Ref]bool
	_ = is[func(kubernetes.Ref) string](kubernetes.Ref.Group)
	_ = is[func(kubernetes.Ref) bool](kubernetes.Ref.IsCustom)
	_ = is[func(kubernetes.Ref) bool](kubernetes.Ref.IsWorkload)
	_ = is[func(kubernetes.Ref) string](kubernetes.Ref.String)
	_ = is[func(kubernetes.Ref) error](kubernetes.Ref.Validate)
	_ = is[func(map[string]any) kubernetes.Ref](kubernetes.RefOf)
	_ = is[*[]string](&new(kubernetes.RestartError).Fields)
	_ = is[func(*kubernetes.RestartError) string]((*kubernetes.RestartError).Error)
	_ kubernetes.Target
	_ = is[func(*kubernetes.Target, context.Context, adopt.Object[kubernetes.Live], adopt.Marker) (adopt.Object[kubernetes.Live], error)]((*kubernetes.Target).Adopt)
	_ = is[func(*kubernetes.Target, context.Context, adopt.Marker) (adopt.Object[kubernetes.Live], error)]((*kubernetes.Target).Create)
	_ = is[func(*kubernetes.Target, context.Context, adopt.Object[kubernetes.Live]) error]((*kubernetes.Target).Delete)
	_ = is[func(*kubernetes.Target, context.Context) (adopt.Object[kubernetes.Live], error)]((*kubernetes.Target).Find)
	_ = is[func(*kubernetes.Target) string]((*kubernetes.Target).Key)
	_ = is[func(*kubernetes.Target, context.Context) (kubernetes.Preview, error)]((*kubernetes.Target).PreviewCreate)
	_ = is[func(*kubernetes.Target, context.Context) (kubernetes.Preview, error)]((*kubernetes.Target).PreviewUpdate)
	_ = is[func(*kubernetes.Target, context.Context, adopt.Object[kubernetes.Live]) (adopt.Object[kubernetes.Live], error)]((*kubernetes.Target).Ready)
	_ = is[func(*kubernetes.Target, context.Context, adopt.Object[kubernetes.Live]) error]((*kubernetes.Target).Release)
	_ = is[func(*kubernetes.Target, context.Context, adopt.Object[kubernetes.Live], adopt.Marker) (adopt.Object[kubernetes.Live], error)]((*kubernetes.Target).Update)
	_ map[kubernetes.Unknown]bool
	_ = is[func(map[string]any) map[string]any](kubernetes.WithoutServerFields)
	_ = (*kubernetes.Writer)((*int)(nil))
)
