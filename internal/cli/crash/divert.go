package crash

import (
	"fmt"
	"io"
	"os"
	"os/exec"
)

// Diversion is a running reporter, which receives this process's standard error.
type Diversion struct {
	// Stderr leads where standard error led before. platen's own messages go there.
	Stderr *os.File

	reporter *exec.Cmd
	events   *os.File
}

// Divert starts the reporter. That takes as long as starting platen does.
func Divert() (*Diversion, error) {
	stderr, err := duplicateStderr()
	if err != nil {
		return nil, err
	}
	d := &Diversion{Stderr: stderr}
	if err := d.startReporter(); err != nil {
		_ = stderr.Close()
		return nil, err
	}
	if err := replaceStderr(d.events); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Diversion) startReporter() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	input, events, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	d.events = events
	d.reporter = &exec.Cmd{Path: program, Args: []string{os.Args[0], ReporterArgument}, Stdin: input, Stderr: d.Stderr}
	listening, err := d.reporter.StdoutPipe()
	if err == nil {
		err = d.reporter.Start()
	}
	if err != nil {
		_ = events.Close()
		return err
	}
	// The reporter closes its output once it listens.
	_, _ = io.Copy(io.Discard, listening)
	return nil
}

// Began implements limit.Observer.
func (d *Diversion) Began(address string) { d.send(beganEvent + address) }

// Ended implements limit.Observer.
func (d *Diversion) Ended(address string) { d.send(endedEvent + address) }

// send ignores a failure, because the command does not depend on the reporter.
func (d *Diversion) send(event string) { fmt.Fprintln(d.events, eventMark+event) }

// Close gives standard error back, and waits for the reporter to end.
func (d *Diversion) Close() {
	_ = replaceStderr(d.Stderr)
	// Closing the pipe is not enough, because a credential helper may have inherited it.
	d.send(closeEvent)
	_ = d.events.Close()
	_ = d.reporter.Wait()
}
