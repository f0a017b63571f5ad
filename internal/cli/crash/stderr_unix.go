//go:build unix

package crash

import (
	"os"

	"golang.org/x/sys/unix"
)

func duplicateStderr() (*os.File, error) {
	descriptor, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), os.Stderr.Name()), nil
}

// replaceStderr points the descriptor that Go's runtime writes to at file.
func replaceStderr(file *os.File) error { return unix.Dup2(int(file.Fd()), unix.Stderr) }
