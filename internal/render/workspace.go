// Package render runs the pipeline: load, build, check, order. It returns the
// wanted rendered/ in memory and writes nothing to the repository.
package render

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/check"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/kustomize"
	"platen.dev/platen/internal/limit"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/releases"
	"platen.dev/platen/internal/render/cache"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Options are the surroundings of a render.
type Options struct {
	// Tags are the values of -t.
	Tags []string
	// Env is the environment, as KEY=value.
	Env []string
	// CacheDir holds pulled charts and rendered instances.
	CacheDir string
	// NoCache renders every instance afresh, and stores none.
	NoCache bool
	// Offline forbids the network.
	Offline bool
	// Locked makes a chart that platen.lock lacks an error.
	Locked bool
	// AccessNames is what hints call the access settings. The default is CUE's fields.
	AccessNames spec.AccessNames
	// HidesNotes says that notes are only counted. A note may then lack a line that is slow to find.
	HidesNotes bool
	// Workers is how many instances render at once; 0 means one per core.
	Workers int
	// Progress, if set, is called from any goroutine for each instance that is done.
	Progress func(done, total int)
	// Download, if set, is called from any goroutine as charts download.
	Download func(charts.Event)
	// Guard, if set, is told what is being worked on, so that it can name what passes a limit.
	Guard *limit.Guard
}

// Getenv returns the value of a variable in Env.
func (o Options) Getenv(key string) string {
	for _, entry := range slices.Backward(o.Env) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

// Workspace is one state of a repository's sources, with its platform loaded.
type Workspace struct {
	Platform *spec.Platform
	Files    *source.FS
	Charts   *charts.Store
	// Releases is nil for a platform without promotion.
	Releases *releases.Store

	fsys     fs.FS
	opts     Options
	loader   *load.Loader
	loadTime time.Duration
	// platformFiles records what the platform alone was loaded from.
	platformFiles *source.FS
	helm          *helm.Renderer
	kustomize     *kustomize.Builder
	checker       *check.Checker
	cache         *cache.Cache
	// lockedCharts returns a second store, which loads only what platen.lock has.
	lockedCharts func() *charts.Store
	// ofInputs holds the workspace for the files of each release, by the ID of those files.
	ofInputs map[string]*Workspace
}

// Open loads the platform from the repository at the root of fsys: a folder or
// a git commit. The workspace is nil if there are errors.
func Open(ctx context.Context, fsys fs.FS, opts Options) (*Workspace, diag.List) {
	return untilCancelled(ctx, func() (*Workspace, diag.List) {
		defer opts.Guard.Begin(limit.Task{})()
		start := time.Now()
		loadOptions := load.Options{Tags: opts.Tags, Offline: opts.Offline, VendorDir: charts.VendorDir, Env: opts.Env}
		var results *cache.Cache
		if !opts.NoCache && opts.CacheDir != "" {
			results = cache.Open(opts.CacheDir, cache.DefaultLimit)
			loadOptions.Cache = results
		}
		loader := load.New(ctx, loadOptions)
		w := &Workspace{
			Files:     loader.Sources(fsys),
			fsys:      fsys,
			opts:      opts,
			loader:    loader,
			helm:      helm.NewRenderer(),
			kustomize: kustomize.NewBuilder(),
			checker:   check.New(),
			cache:     results,
		}
		w.platformFiles = w.Files.Tracked()
		var problems diag.List
		w.Platform, problems = w.loader.Platform(w.platformFiles)
		problems = w.platformFiles.WithGaps(problems, diag.Position{})
		if problems.HasErrors() {
			return nil, problems
		}
		problems.Add(w.openCharts()...)
		if problems.HasErrors() {
			return nil, problems
		}
		problems.Add(w.holdLaterWaves(ctx)...)
		if problems.HasErrors() {
			return nil, problems
		}
		w.loadTime = time.Since(start)
		return w, problems
	})
}

// Reopen loads the repository as it would be with the files written. Nil contents
// remove a file.
func (w *Workspace) Reopen(ctx context.Context, files map[string][]byte) (*Workspace, diag.List) {
	return Open(ctx, source.Overlay(w.fsys, files), w.opts)
}

// openCharts reads the platen.lock of the workspace's files.
func (w *Workspace) openCharts() (problems diag.List) {
	chartOptions := charts.Options{
		Files:        w.Files,
		CacheDir:     w.opts.CacheDir,
		Repositories: w.Platform.Repositories,
		AccessNames:  w.opts.AccessNames,
		Offline:      w.opts.Offline,
		Locked:       w.opts.Locked,
		Getenv:       w.opts.Getenv,
		Progress:     w.opts.Download,
	}
	w.Charts, problems = charts.Open(chartOptions)
	w.lockedCharts = sync.OnceValue(func() *charts.Store {
		chartOptions.Locked = true
		// Opening the first store has reported any problems.
		store, _ := charts.Open(chartOptions)
		return store
	})
	return problems
}

// Component evaluates an instance's component without rendering it.
func (w *Workspace) Component(ctx context.Context, instance *spec.Instance) (*spec.Component, diag.List) {
	return untilCancelled(ctx, func() (*spec.Component, diag.List) {
		defer w.beginWorkOn(instance)()
		component, problems := w.Of(instance).loader.Component(w.Of(instance).Files, instance)
		return component, problems.At(instance.Address.String())
	})
}

// beginWorkOn tells the guard of work on an instance, and returns the function that ends it.
func (w *Workspace) beginWorkOn(instance *spec.Instance) (end func()) {
	return w.opts.Guard.Begin(limit.Task{Address: instance.Address.String(), Position: instance.Position})
}

// Settings returns all that the platform says about an instance, as plain data.
func (w *Workspace) Settings(instance *spec.Instance) map[string]any {
	return w.loader.Settings(instance)
}

// Setting looks up one field of an instance of the work tree.
func (w *Workspace) Setting(instance *spec.Instance, keys []string) load.Setting {
	return w.loader.Setting(instance, keys)
}

// PlatformFiles returns the files that the platform was loaded from, sorted.
func (w *Workspace) PlatformFiles() []string {
	return slices.Compact(slices.Sorted(slices.Values(w.platformFiles.Accesses().Files())))
}

// SettingsBehind returns the platform's settings that give the value which an
// instance's component writes at a position.
func (w *Workspace) SettingsBehind(instance *spec.Instance, at diag.Position, value any) []spec.Text {
	sources := w.Of(instance)
	return sources.loader.SettingsBehind(sources.Files, instance, at, value)
}

// untilCancelled runs work, and returns early if ctx is done. CUE and Helm cannot
// be interrupted, so work is left running. That is safe because work writes
// nothing but the cache.
func untilCancelled[T any](ctx context.Context, work func() (*T, diag.List)) (*T, diag.List) {
	var problems diag.List
	result, err := parallel.UntilDone(ctx, func() (result *T) {
		defer recoverInto(&problems, diag.Position{})
		result, problems = work()
		return result
	})
	if err != nil {
		return nil, diag.From(err, diag.Position{})
	}
	return result, problems.Merged()
}

// recoverInto, when deferred, turns a panic into an internal error at the position.
func recoverInto(problems *diag.List, at diag.Position) {
	if cause := recover(); cause != nil {
		problems.Add(diag.Internal(at, cause))
	}
}
