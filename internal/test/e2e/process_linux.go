//go:build e2e

package e2e

import (
	"os/exec"
	"syscall"
)

// endWithParent covers a test binary that is killed or times out, and so runs no cleanup.
func endWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
