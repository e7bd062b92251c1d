package bundle

import (
	"context"
	"fmt"
	"sync"
	"time"

	"terraform-provider-ensure/backends/kubernetes/api"
)

const (
	// concurrency is how many members are worked on at once, and how many requests they may have open.
	concurrency = 16
	// longTurn is how long a member may hold up others. After that it is waiting for
	// something, which may be one of those others.
	longTurn = time.Second
)

// each calls do for several members at a time. Its error names each one that failed.
func each(ctx context.Context, members []*member, do func(context.Context, *member) error) error {
	var (
		running sync.WaitGroup
		failed  failures
		turns   = make(chan struct{}, concurrency)
	)
	ctx = api.WithLimit(ctx, concurrency)
	started := 0
	for _, m := range members {
		turns <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		started++
		running.Go(func() {
			endTurn := sync.OnceFunc(func() { <-turns })
			defer endTurn()
			defer time.AfterFunc(longTurn, endTurn).Stop()
			failed.add(m, do(ctx, m))
		})
	}
	running.Wait()
	if err := failed.err(); err != nil || started == len(members) {
		return err
	}
	return fmt.Errorf("stopped before %s: %w", members[started].ref, ctx.Err())
}

// eachInRounds is each for one round after another. It stops at a round that fails.
func eachInRounds(ctx context.Context, rounds [][]*member, do func(context.Context, *member) error) error {
	for _, round := range rounds {
		if err := each(ctx, round, do); err != nil {
			return err
		}
	}
	return nil
}

// failures collects errors from several goroutines.
type failures struct {
	mu   sync.Mutex
	list []*MemberError
}

func (f *failures) add(m *member, err error) {
	if err == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.list = append(f.list, m.failure(err))
}

func (f *failures) err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return membersError(f.list, false)
}
