package tree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 25 * time.Millisecond

// Lock waits until no other process works on the rendered/ of root. If it has to
// wait, it first calls waiting. The system releases the lock when the process
// ends, however it ends.
func Lock(ctx context.Context, root string, waiting func()) (unlock func(), err error) {
	// Locking a folder that always exists leaves no file in the repository.
	lock := flock.New(filepath.Join(root, "cue.mod"), flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	if err != nil || runtime.GOOS == "windows" {
		// Windows and NFS lock only files that are open for writing.
		_ = lock.Close()
		lock = flock.New(lockFile(root))
		locked, err = lock.TryLock()
	}
	if err == nil && !locked {
		waiting()
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s/: %w", Dir, err)
	}
	return func() { _ = lock.Close() }, nil
}

// lockFile returns the file to lock where a folder cannot be locked. Every path
// to the same root gives the same file.
func lockFile(root string) string {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	hash := sha256.Sum256([]byte(root))
	return filepath.Join(os.TempDir(), fmt.Sprintf("platen-%x.lock", hash[:8]))
}
