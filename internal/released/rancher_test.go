package released

import (
	"context"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
)

const (
	_ rancher.Mechanism = rancher.EtcdBackup
	_ rancher.Progress  = rancher.Failed
	_ rancher.Progress  = rancher.Finished
	_ rancher.Progress  = rancher.Running
	_ rancher.Mechanism = rancher.SnapshotGeneration
	_ rancher.Mechanism = rancher.SnapshotSave
)

var (
	_ = is[*rancher.Ref](&new(rancher.Backup).Ref)
	_ = is[*rancher.Mechanism](&new(rancher.Backup).Mechanism)
	_ = is[*rancher.Metadata](&new(rancher.Backup).Metadata)
	_ = is[*rancher.Progress](&new(rancher.Backup).Progress)
	_ = is[*string](&new(rancher.Backup).Detail)
	_ = is[*time.Time](&new(rancher.Backup).CompletedAt)
	_ = is[*[]rancher.File](&new(rancher.Backup).Files)
	_ = is[*[]string](&new(rancher.Backup).Lost)
	_ = is[*string](&new(rancher.Backup).Filename)
	_ = is[**rancher.BackupConfig](&new(rancher.Backup).Config)
	_ = is[*bool](&new(rancher.Backup).Recurring)
	_ = is[*bool](&new(rancher.BackupConfig).Enabled)
	_ = is[*int](&new(rancher.BackupConfig).IntervalHours)
	_ = is[*int](&new(rancher.BackupConfig).Retention)
	_ = is[*bool](&new(rancher.BackupConfig).SafeTimestamp)
	_ = is[*int](&new(rancher.BackupConfig).Timeout)
	_ = is[**rancher.S3Target](&new(rancher.BackupConfig).S3)
	_ map[rancher.BackupConfig]bool
	_ = is[func(string) error](rancher.CheckClusterID)
	_ = is[func(string) error](rancher.CheckName)
	_ rancher.Client
	_ = is[func(*rancher.Client, rancher.Ref, rancher.Spec) adopt.Backend[rancher.Backup]]((*rancher.Client).Backup)
	_ = is[func(*rancher.Client, context.Context, string) ([]rancher.Ref, error)]((*rancher.Client).Finished)
	_ = is[func(*rancher.Client, context.Context, string) (rancher.Mechanism, error)]((*rancher.Client).MechanismFor)
	_ = is[*string](&new(rancher.Config).APIURL)
	_ = is[*string](&new(rancher.Config).TokenKey)
	_ = is[*string](&new(rancher.Config).AccessKey)
	_ = is[*string](&new(rancher.Config).SecretKey)
	_ = is[*string](&new(rancher.Config).CACerts)
	_ = is[*bool](&new(rancher.Config).Insecure)
	_ = is[*string](&new(rancher.Config).UserAgent)
	_ map[rancher.Config]bool
	_ = is[*error](&rancher.ErrDenied)
	_ = is[*error](&rancher.ErrRetired)
	_ = is[*error](&rancher.ErrUnsupported)
	_ = is[*string](&new(rancher.FailedError).Reason)
	_ map[rancher.FailedError]bool
	_ = is[func(*rancher.FailedError) string]((*rancher.FailedError).Error)
	_ = is[*string](&new(rancher.File).Name)
	_ = is[*string](&new(rancher.File).Node)
	_ = is[*string](&new(rancher.File).Location)
	_ = is[*int64](&new(rancher.File).Size)
	_ = is[*time.Time](&new(rancher.File).CreatedAt)
	_ map[rancher.File]bool
	_ = (*rancher.Mechanism)((*string)(nil))
	_ = is[*map[string]string](&new(rancher.Metadata).Labels)
	_ = is[*map[string]string](&new(rancher.Metadata).Annotations)
	_ = is[func(rancher.Config) (*rancher.Client, error)](rancher.NewClient)
	_ = is[func(string, string) (rancher.Ref, error)](rancher.NewRef)
	_ = is[func(string) (rancher.Ref, error)](rancher.ParseID)
	_ = is[*rancher.Mechanism](&new(rancher.Prior).Mechanism)
	_ = is[*string](&new(rancher.Prior).UID)
	_ = is[*rancher.Metadata](&new(rancher.Prior).Metadata)
	_ = is[*time.Time](&new(rancher.Prior).CompletedAt)
	_ = is[*[]string](&new(rancher.Prior).FileNames)
	_ = (*rancher.Progress)((*string)(nil))
	_ = is[*string](&new(rancher.Ref).ClusterID)
	_ = is[*string](&new(rancher.Ref).Name)
	_ map[rancher.Ref]bool
	_ = is[func(rancher.Ref) string](rancher.Ref.ID)
	_ = is[func(rancher.Ref) string](rancher.Ref.String)
	_ = is[func(string) bool](rancher.Reserved)
	_ = is[*string](&new(rancher.S3Target).BucketName)
	_ = is[*string](&new(rancher.S3Target).Region)
	_ = is[*string](&new(rancher.S3Target).Endpoint)
	_ = is[*string](&new(rancher.S3Target).Folder)
	_ map[rancher.S3Target]bool
	_ = is[*rancher.Metadata](&new(rancher.Spec).Metadata)
	_ = is[*bool](&new(rancher.Spec).RetryFailed)
	_ = is[*rancher.Prior](&new(rancher.Spec).Prior)
)
