package parallel

import (
	"context"
	"sync"
	"sync/atomic"
)

// panicRelay carries a panic from a goroutine to the one that waits for it. Some
// inputs make a library panic. Only the waiting goroutine can report that as a
// problem, while a panic on any other would end the process with a trace.
type panicRelay struct{ first atomic.Pointer[any] }

// catch must be deferred by each goroutine.
func (r *panicRelay) catch() {
	if cause := recover(); cause != nil {
		r.first.CompareAndSwap(nil, &cause)
	}
}

// rethrow repeats the first panic that was caught, if there was one.
func (r *panicRelay) rethrow() {
	if cause := r.first.Load(); cause != nil {
		panic(*cause)
	}
}

// Group is a sync.WaitGroup that hands a goroutine's panic to the caller of Wait.
type Group struct {
	running sync.WaitGroup
	panics  panicRelay
}

// Go calls work on a new goroutine.
func (g *Group) Go(work func()) {
	g.running.Go(func() {
		defer g.panics.catch()
		work()
	})
}

// Wait returns when all work has ended. It panics if some work did.
func (g *Group) Wait() {
	g.running.Wait()
	g.panics.rethrow()
}

// UntilDone returns the result of work, or the context's error as soon as there
// is one. It is for work that cannot be interrupted, which is then left running.
// So work must write to no file of the repository.
func UntilDone[T any](ctx context.Context, work func() T) (T, error) {
	var (
		result, nothing T
		group           Group
	)
	ended := make(chan struct{})
	group.Go(func() {
		defer close(ended)
		result = work()
	})
	select {
	case <-ended:
		group.Wait()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return nothing, err
	}
	return result, nil
}
