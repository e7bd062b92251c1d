package released

import (
	"context"
	"time"

	"terraform-provider-ensure/backends/wait"
)

var (
	_ = is[*error](&wait.ErrNotFound)
	_ = is[func(error) bool](wait.IsTransient)
	_ = is[func(context.Context, time.Duration, func(context.Context) (int, error)) (int, error)](wait.Retry[int])
	_ = is[*[]string](&new(wait.StateChangeConf[int, string]).Pending)
	_ = is[*[]string](&new(wait.StateChangeConf[int, string]).Target)
	_ = is[*[]string](&new(wait.StateChangeConf[int, string]).Failed)
	_ = is[*func(context.Context) (int, string, error)](&new(wait.StateChangeConf[int, string]).Refresh)
	_ = is[*func(int) string](&new(wait.StateChangeConf[int, string]).Describe)
	_ = is[*time.Duration](&new(wait.StateChangeConf[int, string]).Timeout)
	_ = is[*time.Duration](&new(wait.StateChangeConf[int, string]).Delay)
	_ = is[*time.Duration](&new(wait.StateChangeConf[int, string]).MinTimeout)
	_ = is[*time.Duration](&new(wait.StateChangeConf[int, string]).MaxInterval)
	_ = is[*time.Duration](&new(wait.StateChangeConf[int, string]).PollInterval)
	_ = is[*time.Duration](&new(wait.StateChangeConf[int, string]).Patience)
	_ = is[*<-chan struct{}](&new(wait.StateChangeConf[int, string]).Wake)
	_ = is[*int](&new(wait.StateChangeConf[int, string]).NotFoundChecks)
	_ = is[*int](&new(wait.StateChangeConf[int, string]).ContinuousTargetOccurence)
	_ = is[func(*wait.StateChangeConf[int, string], context.Context) (int, error)]((*wait.StateChangeConf[int, string]).WaitForStateContext)
	_ = is[*string](&new(wait.StateError).State)
	_ = is[*string](&new(wait.StateError).Seen)
	_ = is[*bool](&new(wait.StateError).Failed)
	_ map[wait.StateError]bool
	_ = is[func(*wait.StateError) string]((*wait.StateError).Error)
	_ = is[*error](&new(wait.StoppedError).Cause)
	_ = is[*time.Duration](&new(wait.StoppedError).After)
	_ = is[*string](&new(wait.StoppedError).Seen)
	_ = is[*error](&new(wait.StoppedError).LastErr)
	_ map[wait.StoppedError]bool
	_ = is[func(*wait.StoppedError) string]((*wait.StoppedError).Error)
	_ = is[func(*wait.StoppedError) error]((*wait.StoppedError).Unwrap)
	_ = is[func(error, time.Duration) error](wait.Transient)
	_ = is[func(context.Context, func(line string)) context.Context](wait.WithProgress)
)
