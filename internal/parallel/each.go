// Package parallel spreads work over cores, and shares what several workers need.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for every index below count, on up to workers goroutines or,
// for 0, one per core. It starts no more calls once the context is done or one has
// failed, and returns the first such error.
func Each(parent context.Context, workers, count int, do func(index int) error) error {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	var (
		next  atomic.Int64
		group sync.WaitGroup
	)
	for range min(workers, count) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := do(i); err != nil {
					stop(err)
				}
			}
		})
	}
	group.Wait()
	return cmp.Or(parent.Err(), context.Cause(ctx))
}
