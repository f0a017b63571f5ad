package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/modfile"
	"cuelang.org/go/mod/modregistry"
	"cuelang.org/go/mod/module"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/parallel"
	"platen.dev/platen/internal/source"
)

// fetchTimeout bounds one request for a module.
const fetchTimeout = 2 * time.Minute

// modules opens the CUE modules that the repository depends on: from the vendor
// folder, or else from CUE's cache or a registry. CUE reads every file through one
// fs.FS, so they appear below source.ModulesDir. That also keeps the cache's path out of messages.
type modules struct {
	// ctx is kept because CUE's loader passes none of its own.
	ctx    context.Context
	remote modconfig.Registry
	// files holds vendorDir. It is nil until Sources is called.
	files     *source.FS
	vendorDir string
	opened    parallel.Once[string, openedModule]
	// parsed holds each version of the main module's file, by its text.
	parsed parallel.Once[string, parsedModuleFile]

	mu sync.Mutex
	// used holds the modules of which any file was asked for.
	used map[module.Version]bool
}

type openedModule struct {
	files fs.FS
	err   error
}

type parsedModuleFile struct {
	file *modfile.File
	err  error
}

// parseMain parses the main module's file once for all packages, because CUE
// checks it against a schema each time.
func (m *modules) parseMain(data []byte) (*modfile.File, error) {
	result := m.parsed.Do(string(data), func() parsedModuleFile {
		file, err := modfile.ParseNonStrict(data, "/"+moduleFile)
		return parsedModuleFile{file: file, err: err}
	})
	return result.file, result.err
}

// newModules sets up the registry lazily, because most repositories have no dependencies.
func newModules(ctx context.Context, opts Options) *modules {
	newRegistry := func() (modconfig.CachedRegistry, error) {
		config := &modconfig.Config{Env: opts.Env, ClientType: "platen"}
		if opts.Offline {
			config.Transport = offline{}
		}
		return modconfig.NewRegistry(config)
	}
	return &modules{ctx: ctx, remote: &modconfig.LazyRegistry{New: newRegistry}, vendorDir: opts.VendorDir, used: map[module.Version]bool{}}
}

// Sources returns the sources under the root of fsys, with the modules beside them.
// Vendored modules are read from the fsys of the first call.
func (l *Loader) Sources(fsys fs.FS) *source.FS {
	files := source.NewWithModules(fsys, l.modules.openNamed)
	if l.modules.files == nil {
		l.modules.files = files
	}
	return files
}

// offline is an HTTP transport that refuses every request.
type offline struct{}

const offlineReason = "the module is neither vendored nor cached, and --offline forbids fetching it"

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New(offlineReason)
}

// openNamed is open for a module that is given as PATH@VERSION.
func (m *modules) openNamed(name string) (fs.FS, error) {
	version, err := module.ParseVersion(name)
	if err != nil {
		return nil, fs.ErrNotExist
	}
	return m.open(version)
}

// open returns the files of a module.
func (m *modules) open(version module.Version) (fs.FS, error) {
	result := m.opened.Do(version.String(), func() openedModule {
		m.noteUse(version)
		files, err := m.openVendored(version)
		if files == nil && err == nil {
			files, err = m.fetch(version)
		}
		return openedModule{files: files, err: err}
	})
	return result.files, result.err
}

// fetch downloads a module, unless CUE has cached it.
func (m *modules) fetch(version module.Version) (fs.FS, error) {
	ctx, cancel := context.WithTimeout(m.ctx, fetchTimeout)
	defer cancel()
	location, err := m.remote.Fetch(ctx, version)
	switch {
	case err == nil:
		return fs.Sub(location.FS, location.Dir)
	// The registry's client does not always wrap the transport's error, so the text decides.
	case strings.Contains(err.Error(), offlineReason):
		return nil, diag.Errorf(code.Offline, diag.Position{}, "%s: %s", version, offlineReason).
			WithHint("run once without --offline, or run `platen charts vendor`")
	case errors.Is(err, modregistry.ErrNotFound):
		return nil, diag.Errorf(code.NotFound, diag.Position{}, "the registry has no module %s, or does not let you see it", version).
			WithHint("check the version in %s, CUE_REGISTRY, and your login", moduleFile)
	}
	return nil, diag.Errorf(code.RequestFailed, diag.Position{}, "cannot fetch the module %s: %v", version, err).
		WithHint("check CUE_REGISTRY; a login comes from `cue login` or `docker login`")
}

func (m *modules) noteUse(version module.Version) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used[version] = true
}

func (m *modules) usedVersions() []module.Version {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Keys(m.used), module.Version.Compare)
}

// ModFile returns the cue.mod/module.cue of a module. It does not download the rest.
func (m *modules) ModFile(_ context.Context, version module.Version) (*modfile.File, error) {
	m.noteUse(version)
	if !m.isVendored(version) {
		ctx, cancel := context.WithTimeout(m.ctx, fetchTimeout)
		defer cancel()
		return m.remote.ModFile(ctx, version)
	}
	files, err := m.open(version)
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(files, moduleFile)
	if err != nil {
		return nil, err
	}
	return modfile.Parse(data, version.String())
}

func (m *modules) ModuleVersions(_ context.Context, modulePath string) ([]string, error) {
	ctx, cancel := context.WithTimeout(m.ctx, fetchTimeout)
	defer cancel()
	return m.remote.ModuleVersions(ctx, modulePath)
}

// registry is what CUE's loader fetches modules from. It ties the shared modules
// to the overlay of one load.
type registry struct {
	*modules
	view overlay
}

// Fetch opens a module, and tells CUE where in the overlay it is.
func (m registry) Fetch(_ context.Context, version module.Version) (module.SourceLoc, error) {
	files, err := m.open(version)
	if err != nil {
		return module.SourceLoc{}, err
	}
	dir := path.Join(source.ModulesDir, version.String())
	return module.SourceLoc{FS: mounted{FS: files, dir: dir, view: m.view}, Dir: "."}, nil
}

// route returns the module that holds name, and the name in that module.
func (m *modules) route(name string) (fs.FS, string, error) {
	module, inner := source.CutModule(name)
	files, err := m.openNamed(module)
	return files, inner, err
}

// mounted tells CUE's loader where in the overlay a module is.
type mounted struct {
	fs.FS
	dir  string
	view overlay
}

// ReadCUEFile lets CUE's search for dependencies see the rewritten imports too.
func (m mounted) ReadCUEFile(name string, config parser.Config) (*ast.File, error) {
	data, err := fs.ReadFile(m.FS, name)
	if err != nil {
		return nil, err
	}
	return m.view.parseFile(path.Join("/", m.dir, name), data, config)
}

// IsDirWithCUEFiles completes module.ReadCUEFS. ErrUnsupported makes CUE list the folder itself.
func (m mounted) IsDirWithCUEFiles(string) (bool, error) { return false, errors.ErrUnsupported }

// OSRoot returns the path that CUE's loader opens the module's files under.
func (m mounted) OSRoot() string { return "/" + m.dir }

// ModulePath checks the path of a new module, and gives it a major version if it has none.
func ModulePath(modulePath string) (string, error) {
	if !strings.Contains(modulePath, "@") {
		modulePath += "@v0"
	}
	if err := module.CheckPath(modulePath); err != nil {
		return "", err
	}
	if base, _, _ := strings.Cut(modulePath, "@"); within("platen.dev/platen", base) {
		return "", fmt.Errorf("the module path %s would hide platen's schema", base)
	}
	return modulePath, nil
}
