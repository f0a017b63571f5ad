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

// settle is how long saves must pause before the job runs: an editor's
// rename-on-save and a checkout are bursts, with missing files in between.
const settle = 75 * time.Millisecond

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
		wait(ctx, root, watcher)
	}
	return nil
}

func wait(ctx context.Context, root string, watcher *fsnotify.Watcher) {
	var settled <-chan time.Time
	for {
		select {
		case event := <-watcher.Events:
			if isSource(root, event) {
				settled = time.After(settle)
			}
		case <-watcher.Errors: // Events were lost, so anything may have changed.
			settled = time.After(settle)
		case <-settled:
			return
		case <-ctx.Done():
			return
		}
	}
}

func isSource(root string, event fsnotify.Event) bool {
	isEditors := strings.HasSuffix(event.Name, "~") || strings.HasSuffix(event.Name, ".swp")
	return event.Op != fsnotify.Chmod && !isEditors &&
		event.Name != filepath.Join(root, "rendered") && event.Name != filepath.Join(root, ".git")
}

// watchedFS watches a folder before it lists it, so no save can fall between.
// Folders are watched and not files, since editors replace a file to save it.
type watchedFS struct {
	fs.ReadLinkFS
	root    string
	watcher *fsnotify.Watcher
	failure atomic.Pointer[error]
}

func (w *watchedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	err := w.watcher.Add(filepath.Join(w.root, filepath.FromSlash(name)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		w.failure.Store(&err)
	}
	return fs.ReadDir(w.ReadLinkFS, name)
}
