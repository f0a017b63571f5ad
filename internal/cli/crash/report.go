// Package crash turns a fatal error of Go's runtime into one of platen's problems.
//
// One request for a terabyte ends the process at once, before a limit.Guard can
// look, and Go prints a long trace. No code of that process runs after that. So
// a second platen, the reporter, reads what the runtime writes and reports in its
// place. The exit status of a fatal error is 2 already.
package crash

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/limit"
)

// ReporterArgument is the only argument of a platen that is started as the reporter.
const ReporterArgument = "__report-crash"

// Platen tells the reporter of events, each on a line of its own.
const (
	// eventMark starts an event, and keeps it apart from what the runtime or a library writes.
	eventMark  = "\x00"
	beganEvent = "began "
	endedEvent = "ended "
	closeEvent = "close"
)

// RunReporter is the main function of the reporter.
func RunReporter() {
	// Ctrl-C reaches both processes, and the reporter must be the last to end.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	// Divert waits for this as the sign that the reporter is listening.
	_ = os.Stdout.Close()
	report(os.Stdin, os.Stderr)
}

// report copies lines from in to out, and prints a problem in place of a trace.
func report(in io.Reader, out io.Writer) {
	var underWay []string
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadString('\n')
		// A library may have left a line unfinished before the mark.
		text, event, _ := strings.Cut(line, eventMark)
		if problem, isFatal := fatalProblem(text); isFatal {
			printProblem(out, problem, underWay)
			// The runtime must be able to finish its trace, or a broken pipe would end it by a signal.
			_, _ = io.Copy(io.Discard, lines)
			return
		}
		// The runtime writes some details before it says that the error is fatal.
		if !strings.HasPrefix(text, "runtime: ") {
			fmt.Fprint(out, text)
		}
		event = strings.TrimSuffix(event, "\n")
		if address, ok := strings.CutPrefix(event, beganEvent); ok {
			underWay = append(underWay, address)
		}
		if address, ok := strings.CutPrefix(event, endedEvent); ok {
			underWay = slices.DeleteFunc(underWay, func(other string) bool { return other == address })
		}
		if event == closeEvent || err != nil {
			return
		}
	}
}

// fatalProblem reads the line with which the runtime starts a trace.
func fatalProblem(line string) (_ diag.Problem, isFatal bool) {
	heading, cause, _ := strings.Cut(line, ": ")
	switch {
	case heading != "fatal error" && heading != "panic":
		return diag.Problem{}, false
	case strings.Contains(cause, "out of memory") || strings.Contains(cause, "cannot allocate memory"):
		return limit.OutOfMemory(), true
	case strings.Contains(cause, "stack overflow"):
		return limit.TooDeep(), true
	}
	return diag.Internal(diag.Position{}, cause), true
}

func printProblem(out io.Writer, problem diag.Problem, underWay []string) {
	if len(underWay) > 0 {
		problem = limit.Blame(problem, underWay)
	}
	fmt.Fprintln(out, "platen:", problem.Text())
}
