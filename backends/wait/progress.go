package wait

import "context"

type progressKey struct{}

// WithProgress returns a context whose waits call log with each new observation
// and each retry.
func WithProgress(ctx context.Context, log func(line string)) context.Context {
	return context.WithValue(ctx, progressKey{}, log)
}

func report(ctx context.Context, line string) {
	if log, ok := ctx.Value(progressKey{}).(func(string)); ok {
		log(line)
	}
}
