package released

import (
	"context"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
)

const (
	_ ovh.Kind = ovh.CloudConnect
	_ ovh.Kind = ovh.CloudProject
	_ ovh.Kind = ovh.DedicatedCloud
	_ ovh.Kind = ovh.IPBlock
	_ ovh.Kind = ovh.IPv6Block
	_ ovh.Kind = ovh.LegacyVRack
	_ ovh.Kind = ovh.LoadBalancer
	_ ovh.Kind = ovh.Server
	_ ovh.Kind = ovh.ServerInterface
	_ ovh.Kind = ovh.VRackServices
)

var (
	_ ovh.Attachment
	_ = is[func(*ovh.Attachment, context.Context, ovh.Object, adopt.Marker) (ovh.Object, error)]((*ovh.Attachment).Adopt)
	_ = is[func(*ovh.Attachment, context.Context, adopt.Marker) (ovh.Object, error)]((*ovh.Attachment).Create)
	_ = is[func(*ovh.Attachment, context.Context, ovh.Object) error]((*ovh.Attachment).Delete)
	_ = is[func(*ovh.Attachment, context.Context) (ovh.Object, error)]((*ovh.Attachment).Find)
	_ = is[func(*ovh.Attachment) string]((*ovh.Attachment).Key)
	_ = is[func(*ovh.Attachment, context.Context, ovh.Object) (ovh.Object, error)]((*ovh.Attachment).Ready)
	_ = is[func(*ovh.Attachment, context.Context, ovh.Object) error]((*ovh.Attachment).Release)
	_ = is[func(*ovh.Attachment, context.Context, ovh.Object, adopt.Marker) (ovh.Object, error)]((*ovh.Attachment).Update)
	_ = is[func(string) error](ovh.CheckVRack)
	_ ovh.Client
	_ = is[func(*ovh.Client, ovh.Ref, string) *ovh.Attachment]((*ovh.Client).Attachment)
	_ = is[func(*ovh.Client, context.Context, ovh.Ref, bool) string]((*ovh.Client).Holder)
	_ = is[func(*ovh.Client, context.Context, string, ovh.Kind) ([]ovh.Ref, error)]((*ovh.Client).Members)
	_ = is[func(*ovh.Client, context.Context, []ovh.Ref) (ovh.Ref, error)]((*ovh.Client).Resolve)
	_ = is[*string](&new(ovh.Config).Endpoint)
	_ = is[*string](&new(ovh.Config).ApplicationKey)
	_ = is[*string](&new(ovh.Config).ApplicationSecret)
	_ = is[*string](&new(ovh.Config).ConsumerKey)
	_ = is[*string](&new(ovh.Config).ClientID)
	_ = is[*string](&new(ovh.Config).ClientSecret)
	_ = is[*string](&new(ovh.Config).TokenURL)
	_ = is[*string](&new(ovh.Config).AccessToken)
	_ = is[*string](&new(ovh.Config).UserAgent)
	_ map[ovh.Config]bool
	_ = is[func(ovh.Config) (ovh.Config, error)](ovh.Config.WithAmbient)
	_ = is[*string](&new(ovh.Details).Gateway)
	_ = is[*string](&new(ovh.Details).Region)
	_ = is[*string](&new(ovh.Details).Zone)
	_ = is[*int](&new(ovh.Details).VLAN)
	_ map[ovh.Details]bool
	_ = is[*error](&ovh.ErrCredentials)
	_ = is[*error](&ovh.ErrDenied)
	_ = is[*error](&ovh.ErrExpired)
	_ = is[*error](&ovh.ErrUnknownVRack)
	_ = is[func(string, ovh.Ref) ovh.Object](ovh.HeldBy)
	_ = (*ovh.Kind)((*string)(nil))
	_ = is[func(ovh.Kind, string) (string, error)](ovh.Kind.Canonical)
	_ = is[func(ovh.Kind) error](ovh.Kind.Check)
	_ = is[func(ovh.Kind, string, string) bool](ovh.Kind.Same)
	_ = is[func() []ovh.Kind](ovh.Kinds)
	_ = is[*ovh.Ref](&new(ovh.Membership).Ref)
	_ = is[*ovh.Details](&new(ovh.Membership).Details)
	_ = is[func(ovh.Membership) bool](ovh.Membership.Attaching)
	_ = is[func(ovh.Membership, string) error](ovh.Membership.CheckRegion)
	_ = is[func(ovh.Membership) bool](ovh.Membership.Detaching)
	_ = is[func(ovh.Config) (*ovh.Client, error)](ovh.NewClient)
	_ = is[func(string, ovh.Kind, string) (ovh.Ref, error)](ovh.NewRef)
	_ = is[*ovh.Membership](&new(ovh.Object).Value)
	_ = is[*string](&new(ovh.Object).UID)
	_ = is[*adopt.Marker](&new(ovh.Object).Marker)
	_ = is[*bool](&new(ovh.Object).Deleting)
	_ = is[func(string) ([]ovh.Ref, error)](ovh.ParseID)
	_ = is[*string](&new(ovh.Ref).VRack)
	_ = is[*ovh.Kind](&new(ovh.Ref).Kind)
	_ = is[*string](&new(ovh.Ref).Member)
	_ map[ovh.Ref]bool
	_ = is[func(ovh.Ref) string](ovh.Ref.ID)
	_ = is[func(ovh.Ref, string) ovh.Ref](ovh.Ref.In)
	_ = is[func(ovh.Ref) string](ovh.Ref.Service)
	_ = is[func(ovh.Ref) string](ovh.Ref.String)
	_ = is[*string](&new(ovh.RegionError).Actual)
	_ = is[*string](&new(ovh.RegionError).Wanted)
	_ map[ovh.RegionError]bool
	_ = is[func(*ovh.RegionError) string]((*ovh.RegionError).Error)
)
