package gitrepo

import (
	"os/exec"
	"syscall"
)

// stopGently sees to it that git gets SIGTERM, on which it removes its lock
// files, even if platen gets SIGKILL. Unless git may need the terminal, that
// holds for a kill of the whole process group too, which is how CI ends a job.
func stopGently(cmd *exec.Cmd, mayPrompt bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setsid: !mayPrompt}
	cmd.Cancel = func() error {
		if mayPrompt {
			return cmd.Process.Signal(syscall.SIGTERM)
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
}
