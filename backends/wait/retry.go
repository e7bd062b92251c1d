package wait

import (
	"context"
	"errors"
	"time"
)

// Retry calls try until it returns anything but a [Transient] error, for at most
// patience. Use it for reads: a write whose outcome is unknown must be followed
// by a look, not by the same write.
func Retry[T any](ctx context.Context, patience time.Duration, try func(context.Context) (T, error)) (T, error) {
	var absent error
	conf := StateChangeConf[T, bool]{
		Target:   []bool{true},
		Patience: patience,
		Refresh: func(ctx context.Context) (T, bool, error) {
			value, err := try(ctx)
			if errors.Is(err, ErrNotFound) {
				absent, err = err, nil
			}
			return value, true, err
		},
	}
	value, err := conf.WaitForStateContext(ctx)
	if err != nil {
		return value, err
	}
	return value, absent
}
