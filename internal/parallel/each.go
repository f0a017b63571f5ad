// Package parallel spreads work over cores, and shares what several workers need.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls do for every index below count, on up to workers goroutines or,
// for 0, one per core. It starts no more calls once the context is done or one has
// failed, and returns the first such error. A panic in do reaches the caller.
func Each(parent context.Context, workers, count int, do func(index int) error) error {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	// Each worker takes the next index until none is left. A goroutine for each
	// index would be simpler, but would grow a new stack for every call.
	group, ctx := errgroup.WithContext(parent)
	var (
		taken  atomic.Int64
		panics panicRelay
	)
	for range min(workers, count) {
		group.Go(func() error {
			defer panics.catch()
			for ctx.Err() == nil {
				index := int(taken.Add(1)) - 1
				if index >= count {
					break
				}
				if err := do(index); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	panics.rethrow()
	return cmp.Or(parent.Err(), err)
}
