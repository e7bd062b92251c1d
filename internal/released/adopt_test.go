package released

import (
	"context"

	"terraform-provider-ensure/backends/adopt"
)

const (
	_ adopt.IfExists  = adopt.Adopt
	_ adopt.Origin    = adopt.Adopted
	_ adopt.Outcome   = adopt.AlreadyGone
	_ adopt.OnDestroy = adopt.Auto
	_ string          = adopt.ClaimLabel
	_ adopt.Origin    = adopt.Created
	_ adopt.OnDestroy = adopt.Delete
	_ adopt.Outcome   = adopt.Deleted
	_ adopt.Standing  = adopt.Deleting
	_ adopt.IfExists  = adopt.Fail
	_ adopt.Outcome   = adopt.Going
	_ adopt.Standing  = adopt.Held
	_ adopt.Origin    = adopt.Imported
	_ adopt.Outcome   = adopt.LeftTaken
	_ adopt.Outcome   = adopt.LeftUnknown
	_ adopt.Standing  = adopt.Missing
	_ string          = adopt.OwnerLabel
	_ adopt.OnDestroy = adopt.Release
	_ adopt.Outcome   = adopt.Released
	_ adopt.IfExists  = adopt.TakeOver
	_ adopt.Standing  = adopt.Taken
)

var (
	_ = (*adopt.Backend[int])((*interface {
		Adopt(context.Context, adopt.Object[int], adopt.Marker) (adopt.Object[int], error)
		Create(context.Context, adopt.Marker) (adopt.Object[int], error)
		Delete(context.Context, adopt.Object[int]) error
		Find(context.Context) (adopt.Object[int], error)
		Key() string
		Ready(context.Context, adopt.Object[int]) (adopt.Object[int], error)
		Release(context.Context, adopt.Object[int]) error
		Update(context.Context, adopt.Object[int], adopt.Marker) (adopt.Object[int], error)
	})(nil))
	_ = is[*error](&adopt.ErrConflict)
	_ = is[*error](&adopt.ErrDuplicate)
	_ = is[*error](&adopt.ErrExists)
	_ = is[*error](&adopt.ErrGone)
	_ = is[*error](&adopt.ErrWanted)
	_ = (*adopt.IfExists)((*string)(nil))
	_ adopt.Ledger
	_ = is[*string](&new(adopt.Marker).Owner)
	_ = is[*string](&new(adopt.Marker).Claim)
	_ map[adopt.Marker]bool
	_ = is[func(map[string]string) adopt.Marker](adopt.MarkerOf)
	_ = is[*int](&new(adopt.Object[int]).Value)
	_ = is[*string](&new(adopt.Object[int]).UID)
	_ = is[*adopt.Marker](&new(adopt.Object[int]).Marker)
	_ = is[*bool](&new(adopt.Object[int]).Deleting)
	_ map[adopt.Object[int]]bool
	_ = (*adopt.OnDestroy)((*string)(nil))
	_ = (*adopt.Origin)((*string)(nil))
	_ = (*adopt.Outcome)((*string)(nil))
	_ = is[*string](&new(adopt.OwnerError).Owner)
	_ map[adopt.OwnerError]bool
	_ = is[func(*adopt.OwnerError) string]((*adopt.OwnerError).Error)
	_ = is[*string](&new(adopt.Policy).Owner)
	_ = is[*adopt.IfExists](&new(adopt.Policy).IfExists)
	_ = is[*adopt.OnDestroy](&new(adopt.Policy).OnDestroy)
	_ map[adopt.Policy]bool
	_ = is[func(adopt.Policy, adopt.Marker) error](adopt.Policy.Admit)
	_ = is[func(adopt.Policy, adopt.Record) bool](adopt.Policy.Deletes)
	_ = is[*string](&new(adopt.Record).Claim)
	_ = is[*adopt.Origin](&new(adopt.Record).Origin)
	_ = is[*string](&new(adopt.Record).UID)
	_ = is[*adopt.Standing](&new(adopt.Record).Seen)
	_ map[adopt.Record]bool
	_ = is[*adopt.Backend[int]](&new(adopt.Resource[int]).Backend)
	_ = is[*adopt.Traits](&new(adopt.Resource[int]).Traits)
	_ = is[*adopt.Policy](&new(adopt.Resource[int]).Policy)
	_ = is[**adopt.Ledger](&new(adopt.Resource[int]).Ledger)
	_ map[adopt.Resource[int]]bool
	_ = is[func(adopt.Resource[int], context.Context) (adopt.Result[int], error)](adopt.Resource[int].Create)
	_ = is[func(adopt.Resource[int], context.Context, adopt.Record) (adopt.Outcome, error)](adopt.Resource[int].Destroy)
	_ = is[func(adopt.Resource[int], context.Context, adopt.Record) (adopt.Result[int], error)](adopt.Resource[int].Read)
	_ = is[func(adopt.Resource[int], context.Context, adopt.Record) error](adopt.Resource[int].Retain)
	_ = is[func(adopt.Resource[int], context.Context, adopt.Record) (adopt.Result[int], error)](adopt.Resource[int].Update)
	_ = is[*adopt.Object[int]](&new(adopt.Result[int]).Object)
	_ = is[*adopt.Record](&new(adopt.Result[int]).Record)
	_ = is[*adopt.Standing](&new(adopt.Result[int]).Standing)
	_ = is[*bool](&new(adopt.Result[int]).Keep)
	_ map[adopt.Result[int]]bool
	_ = (*adopt.Standing)((*string)(nil))
	_ = is[*bool](&new(adopt.Traits).Markerless)
	_ = is[*bool](&new(adopt.Traits).RecordUnready)
	_ map[adopt.Traits]bool
)
