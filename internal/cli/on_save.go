package cli

import (
	"context"
	"fmt"
	"io/fs"

	"platen.dev/platen/internal/cli/watch"
)

// round is the result of one run of a command under --watch.
type round struct {
	// problems is the text of the run's problems, to compare with the previous run's.
	problems string
	// changed is set if the run wrote or published something.
	changed bool
	// print shows the result.
	print func() error
}

// repeatOnSave calls run now and after every save, until ctx is done. A round
// that changed nothing and has the same problems as the last is not printed.
// --timeout holds for each round. A round that passes a limit ends the watch,
// because its work cannot be stopped.
func (a *app) repeatOnSave(ctx context.Context, root string, run func(fs.FS) round) error {
	var previous *round
	return watch.Run(ctx, root, func(fsys fs.FS) error {
		pauseClock := a.limiter.guard.RestartClock()
		current := run(fsys)
		pauseClock()
		a.progress.stop()
		if a.limiter.guard.Breach() != nil {
			_ = current.print()
			return exitFailed
		}
		isNews := previous == nil || current.changed || current.problems != previous.problems
		if isNews && ctx.Err() == nil {
			// A failed round does not end the watch, because the next save may mend it.
			_ = current.print()
			fmt.Fprintln(a.Stderr, "watching for changes; Ctrl-C stops")
		}
		previous = &current
		return nil
	})
}
