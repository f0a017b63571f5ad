package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/cli/crash"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/limit"
)

// limiter holds a command to --timeout and --max-memory.
type limiter struct {
	limits limit.Limits
	guard  *limit.Guard
	// diversion is nil unless the crash reporter runs.
	diversion *crash.Diversion
	// isReported is set once the guard's breach has been printed.
	isReported bool
}

// addLimitFlags belongs to every command that evaluates CUE for its result.
func (a *app) addLimitFlags(cmd *cobra.Command) {
	limits := &a.limiter.limits
	cmd.Flags().Var((*timeoutFlag)(&limits.Time), "timeout", "stop after `DURATION`, such as 5m, and change nothing")
	cmd.Flags().Var((*sizeFlag)(&limits.Memory), "max-memory", "stop on needing more than `SIZE`, such as 2Gi, and change nothing")
}

// watchLimits starts the guard, and returns the context for the command.
func (a *app) watchLimits(parent context.Context) (_ context.Context, stop func()) {
	ctx, guard, stopGuard := limit.Watch(parent)
	a.limiter.guard = guard
	return ctx, func() {
		stopGuard()
		// After a breach, runaway work may yet crash the process. The reporter then
		// stays, and ends when this process does.
		if a.limiter.diversion != nil && guard.Breach() == nil {
			a.limiter.diversion.Close()
		}
	}
}

// enforceLimits hands the flags to the guard. It also starts the crash reporter,
// which a command without limits is spared, because it costs a second process.
func (a *app) enforceLimits() {
	l := &a.limiter
	if l.limits == (limit.Limits{}) {
		return
	}
	var observer limit.Observer
	if a.Stderr == os.Stderr {
		// Where the reporter cannot start, the limits hold all the same.
		l.diversion, _ = crash.Divert()
	}
	if l.diversion != nil {
		observer = l.diversion
		a.Stderr = l.diversion.Stderr
		a.progress.out = l.diversion.Stderr
	}
	l.guard.Enforce(l.limits, observer)
}

// explainInterruption puts the limit that was passed in place of "interrupted".
// The packages below know only that their context was cancelled.
func (l *limiter) explainInterruption(problems diag.List) diag.List {
	i := slices.IndexFunc(problems, func(p diag.Problem) bool { return p.Code == code.Interrupted })
	if i < 0 || l.guard.Breach() == nil {
		return problems
	}
	l.isReported = true
	explained := slices.DeleteFunc(slices.Clone(problems), func(p diag.Problem) bool { return p.Code == code.Interrupted })
	return slices.Insert(explained, i, l.guard.Breach().Problem)
}

// unreported returns the breach that a command has not printed although it
// matters. A command that succeeded only has to own up if work was cut short.
// Otherwise the limit was passed during its last writes, which it has completed.
func (l *limiter) unreported(status int) diag.List {
	breach := l.guard.Breach()
	if breach == nil || l.isReported {
		return nil
	}
	if status != int(exitFailed) && !breach.CutWorkShort {
		return nil
	}
	return diag.List{breach.Problem}
}

// timeoutFlag is a duration that cannot be negative.
type timeoutFlag time.Duration

func (f *timeoutFlag) Type() string { return "duration" }

func (f *timeoutFlag) String() string {
	if *f == 0 {
		return ""
	}
	return time.Duration(*f).String()
}

func (f *timeoutFlag) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return errors.New("write a duration such as 90s or 5m")
	}
	*f = timeoutFlag(duration)
	return nil
}

// sizeFlag is an amount of memory.
type sizeFlag limit.Size

func (f *sizeFlag) Type() string { return "size" }

func (f *sizeFlag) String() string {
	if *f == 0 {
		return ""
	}
	return limit.Size(*f).String()
}

func (f *sizeFlag) Set(text string) error {
	size, err := limit.ParseSize(text)
	*f = sizeFlag(size)
	return err
}
