package gitrepo

import (
	"os/exec"
	"syscall"
)

// stopGently makes git get SIGTERM, on which it removes its lock files, even if
// platen gets SIGKILL. CI ends a job by killing its whole process group, so git runs
// in a session of its own, unless it may need the terminal for a prompt.
func stopGently(cmd *exec.Cmd, mayPrompt bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setsid: !mayPrompt}
	cmd.Cancel = func() error {
		if mayPrompt {
			return cmd.Process.Signal(syscall.SIGTERM)
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
}
