package adopt

import (
	"context"
	"errors"
	"time"

	"terraform-provider-ensure/backends/wait"
)

var errDeleting = errors.New("an object of this name is still being deleted")

// Converge repeats attempt, which looks and then writes, for as long as it meets
// a conflict, a transient error or an object that is being deleted.
func Converge[R any](ctx context.Context, attempt func(context.Context) (R, error)) (R, error) {
	var obstacle error
	conf := wait.StateChangeConf[R, bool]{
		Target:      []bool{true},
		MaxInterval: 2 * time.Second,
		Patience:    writeRetryLimit,
		Refresh: func(ctx context.Context) (R, bool, error) {
			result, err := attempt(ctx)
			if obstacle == nil && errors.Is(err, ErrConflict) { // The first look may have been an old one.
				result, err = attempt(ctx)
			}
			obstacle = err
			if errors.Is(err, ErrConflict) || errors.Is(err, errDeleting) {
				return result, false, nil
			}
			if errors.Is(err, wait.ErrNotFound) {
				// Something that a write needs is absent. That is final, not a poll.
				return result, true, nil
			}
			return result, true, err
		},
		Describe: func(R) string {
			if obstacle == nil {
				return "done"
			}
			return obstacle.Error()
		},
	}
	result, err := conf.WaitForStateContext(ctx)
	if err != nil {
		return result, err
	}
	return result, obstacle
}
