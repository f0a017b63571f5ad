package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/mod/modconfig"
	"cuelang.org/go/mod/modfile"
	"cuelang.org/go/mod/module"
)

// modulesDir is where fetched modules appear to be, since CUE reads every file
// through one fs.FS. Mounting them also keeps the cache's path out of messages.
const modulesDir = ".cue-modules"

// fetchTimeout bounds one request for a module.
const fetchTimeout = 2 * time.Minute

// modules fetches CUE modules, and mounts them below modulesDir.
type modules struct {
	// ctx is kept because CUE's loader passes none of its own.
	ctx    context.Context
	remote modconfig.Registry
	mounts sync.Map // folder to fs.FS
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
	return &modules{ctx: ctx, remote: &modconfig.LazyRegistry{New: newRegistry}}
}

// offline is an HTTP transport that refuses every request.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the module is not cached, and --offline forbids fetching it")
}

func (m *modules) ModFile(_ context.Context, version module.Version) (*modfile.File, error) {
	ctx, cancel := context.WithTimeout(m.ctx, fetchTimeout)
	defer cancel()
	return m.remote.ModFile(ctx, version)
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

// Fetch downloads a module, unless it is cached, and mounts it below modulesDir.
func (m registry) Fetch(_ context.Context, version module.Version) (module.SourceLoc, error) {
	ctx, cancel := context.WithTimeout(m.ctx, fetchTimeout)
	defer cancel()
	location, err := m.remote.Fetch(ctx, version)
	if err != nil {
		return location, err
	}
	dir := path.Join(modulesDir, version.String())
	m.mounts.Store(dir, location.FS)
	return module.SourceLoc{FS: mounted{FS: location.FS, dir: dir, view: m.view}, Dir: location.Dir}, nil
}

// route returns the mounted module that holds name, and the name in that module.
func (m *modules) route(name string) (fs.FS, string, error) {
	for dir := name; dir != "."; dir = path.Dir(dir) {
		if fsys, ok := m.mounts.Load(dir); ok {
			return fsys.(fs.FS), path.Join(".", strings.TrimPrefix(name, dir)), nil
		}
	}
	return nil, "", fs.ErrNotExist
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
