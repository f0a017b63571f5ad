//go:build !linux

package gitrepo

import (
	"os"
	"os/exec"
)

// stopGently interrupts git, which then removes its lock files. Where there
// are no signals, it is killed once it has had time to finish.
func stopGently(cmd *exec.Cmd, _ bool) {
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
}
