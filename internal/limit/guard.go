// Package limit stops a command that takes too much time, memory or stack.
//
// CUE, templates and Kustomize can be neither interrupted nor given a budget. So
// a Guard watches the whole process, and cancels the command's context as Ctrl-C
// does. The command then leaves the work running, writes nothing and exits.
package limit

import (
	"context"
	"slices"
	"sync"
	"time"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// period is how often a Guard looks. Runaway work takes a few megabytes in that time.
const period = 10 * time.Millisecond

// Limits are the user's limits. Zero means none.
type Limits struct {
	Time   time.Duration
	Memory Size
}

// Task is work that a Guard can blame.
type Task struct {
	// Address names an instance or a cluster. It is empty for the platform.
	Address  string
	Position diag.Position
}

// Observer is told when a task begins and ends, from any goroutine.
type Observer interface {
	Began(address string)
	Ended(address string)
}

// Guard watches one command. It is safe for concurrent use.
type Guard struct {
	cancel context.CancelFunc

	mu       sync.Mutex
	limits   Limits
	observer Observer
	// clockStart is zero while the clock stands still.
	clockStart time.Time
	// tasks are those under way, oldest first.
	tasks []*Task
	// breach is nil until a limit is passed.
	breach *Breach
}

// Breach is a limit that was passed.
type Breach struct {
	Problem diag.Problem
	// CutWorkShort is set if a task was under way, so that some result is missing.
	CutWorkShort bool
}

// Watch returns a guard, and a context that it cancels past a limit. Until
// Enforce is called, only the stack is limited. stop ends the watch.
func Watch(parent context.Context) (_ context.Context, _ *Guard, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	g := &Guard{cancel: cancel, clockStart: time.Now()}
	raiseStackLimit()
	go func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				g.check(readUsage())
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, g, cancel
}

// Enforce sets the user's limits. observer may be nil.
func (g *Guard) Enforce(limits Limits, observer Observer) {
	if limits.Memory > 0 {
		collectBelow(limits.Memory)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.limits = limits
	g.observer = observer
}

// RestartClock grants the whole time limit anew, until pause is called. It is for
// a command that waits between its runs.
func (g *Guard) RestartClock() (pause func()) {
	g.setClock(time.Now())
	return func() { g.setClock(time.Time{}) }
}

func (g *Guard) setClock(start time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clockStart = start
}

// Begin records that a task is under way, until end is called. A nil Guard records nothing.
func (g *Guard) Begin(task Task) (end func()) {
	if g == nil {
		return func() {}
	}
	g.mu.Lock()
	g.tasks = append(g.tasks, &task)
	observer := g.observer
	g.mu.Unlock()
	if observer != nil {
		observer.Began(task.Address)
	}
	return func() {
		g.mu.Lock()
		g.tasks = slices.DeleteFunc(g.tasks, func(other *Task) bool { return other == &task })
		g.mu.Unlock()
		if observer != nil {
			observer.Ended(task.Address)
		}
	}
}

// Breach returns the limit that was passed, or nil.
func (g *Guard) Breach() *Breach {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.breach
}

// check cancels the command if it is past a limit.
func (g *Guard) check(used usage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	isTimed := g.limits.Time > 0 && !g.clockStart.IsZero()
	switch {
	case g.breach != nil:
	case used.stacks >= maxStacks:
		g.stopWith(TooDeep())
	case g.limits.Memory > 0 && used.exceeds(g.limits.Memory):
		g.stopWith(exceeded("it needs more memory than --max-memory %s", g.limits.Memory).
			WithHint("look for a list or text that is far too large, or raise the limit; a lower -j also needs less"))
	case isTimed && time.Since(g.clockStart) > g.limits.Time:
		g.stopWith(exceeded("it takes longer than --timeout %s", g.limits.Time).
			WithHint("look for a loop that is far too long, or raise the limit"))
	}
}

// stopWith blames the oldest task, since the others are likely to be passing
// through. The caller holds mu.
func (g *Guard) stopWith(problem diag.Problem) {
	if len(g.tasks) > 0 {
		problem = Blame(problem, g.addresses())
		problem.Position = g.tasks[0].Position
	}
	g.breach = &Breach{Problem: problem, CutWorkShort: len(g.tasks) > 0}
	g.cancel()
}

func (g *Guard) addresses() []string {
	var addresses []string
	for _, task := range g.tasks {
		addresses = append(addresses, task.Address)
	}
	return addresses
}

// Blame puts a problem on the first of the tasks under way, and names the others
// in its hint. There must be a task.
func Blame(problem diag.Problem, addresses []string) diag.Problem {
	if addresses[0] == "" {
		problem.Message += ", while evaluating the platform"
		return problem
	}
	if others := addresses[1:]; len(others) > 0 {
		problem.Hint += "\nalso under way: " + diag.Enumerate(others, 10)
	}
	return problem.At(addresses[0])
}

// TooDeep is the problem of work that would overflow the stack.
func TooDeep() diag.Problem {
	return exceeded("something is nested too deeply, or without end").
		WithHint("look for a value or template that refers to itself")
}

// OutOfMemory is the problem of a request for memory that the system has refused.
func OutOfMemory() diag.Problem {
	return exceeded("it asks for more memory than the system gives").
		WithHint("look for a list or text that is far too large")
}

func exceeded(format string, args ...any) diag.Problem {
	return diag.Errorf(code.LimitExceeded, diag.Position{}, "stopped: "+format, args...)
}
