// Package watch repeats a job whenever a file that it read is saved.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

// quietPeriod is how long changes must pause before the job runs. An editor's
// save and a checkout are bursts of changes, during which files may be missing.
const quietPeriod = 75 * time.Millisecond

// Run calls job, and calls it again after each change in a folder that it
// listed through fsys. It returns when ctx is done or job fails.
func Run(ctx context.Context, root string, job func(fsys fs.FS) error) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch files: %w", err)
	}
	defer watcher.Close()
	for ctx.Err() == nil {
		fsys := &watchedFS{ReadLinkFS: os.DirFS(root).(fs.ReadLinkFS), root: root, watcher: watcher}
		if err := job(fsys); err != nil {
			return err
		}
		if err := fsys.failure.Load(); err != nil {
			return fmt.Errorf("cannot watch files: %w", *err)
		}
		waitForSave(ctx, root, watcher)
	}
	return nil
}

// waitForSave returns when a source has changed and quietPeriod has passed, or ctx is done.
func waitForSave(ctx context.Context, root string, watcher *fsnotify.Watcher) {
	var quiet <-chan time.Time
	for {
		select {
		case event := <-watcher.Events:
			if changesSource(root, event) {
				quiet = time.After(quietPeriod)
			}
		case <-watcher.Errors: // Events were lost, so anything may have changed.
			quiet = time.After(quietPeriod)
		case <-quiet:
			return
		case <-ctx.Done():
			return
		}
	}
}

// changesSource reports whether an event may change a render. Events from
// rendered/ are ignored, because the job itself causes them.
func changesSource(root string, event fsnotify.Event) bool {
	isEditorBackup := strings.HasSuffix(event.Name, "~") || strings.HasSuffix(event.Name, ".swp")
	isOutputOrGit := event.Name == filepath.Join(root, "rendered") || event.Name == filepath.Join(root, ".git")
	return event.Op != fsnotify.Chmod && !isEditorBackup && !isOutputOrGit
}

// watchedFS starts to watch each folder just before listing the folder, so that
// no save is missed in between. It watches folders and not files, because
// editors save a file by replacing it.
type watchedFS struct {
	fs.ReadLinkFS
	root    string
	watcher *fsnotify.Watcher
	// failure is an error from the watcher. The job may call ReadDir from many goroutines.
	failure atomic.Pointer[error]
}

func (w *watchedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	err := w.watcher.Add(filepath.Join(w.root, filepath.FromSlash(name)))
	// Listing an unreadable folder fails too, and the job reports that better.
	isUnreadable := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
	if err != nil && !isUnreadable {
		w.failure.Store(&err)
	}
	return fs.ReadDir(w.ReadLinkFS, name)
}
