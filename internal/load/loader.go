// Package load evaluates the user's CUE and returns it as the plain data of
// package spec. The platform is evaluated once; each component is compiled
// once and then evaluated per instance.
package load

import (
	"context"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	cueload "cuelang.org/go/cue/load"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Options say how to load a repository.
type Options struct {
	// Tags are the values of -t: key=value for @tag, or a name for @if.
	Tags []string
	// Offline forbids fetching a CUE module that is neither vendored nor cached.
	Offline bool
	// VendorDir is the folder, from the root, that may hold archives of CUE modules.
	VendorDir string
	// Env is the environment, for CUE_REGISTRY and CUE's cache.
	Env []string
	// Cache, if set, keeps the evaluated platform from one run to the next.
	Cache Cache
}

// Loader loads one repository for one run. Once Platform has returned, it is
// safe for concurrent use.
type Loader struct {
	tags       []string
	env        []string
	cache      Cache
	modules    *modules
	schema     func() schema
	components source.Memo[string, *cuePackage]
	inputs     map[*spec.Instance]inputs
	// clusters holds what the platform says about each cluster, by its name.
	clusters map[string]*node
}

// New returns a Loader. The context bounds the fetching of CUE modules.
func New(ctx context.Context, opts Options) *Loader {
	return &Loader{
		tags:     opts.Tags,
		env:      opts.Env,
		cache:    opts.Cache,
		modules:  newModules(ctx, opts),
		schema:   sync.OnceValue(compileSchema),
		inputs:   map[*spec.Instance]inputs{},
		clusters: map[string]*node{},
	}
}

// cuePackage is a compiled package. Each has a context of its own, and only
// plain data passes between them.
type cuePackage struct {
	context *cue.Context
	value   cue.Value
	// dir is the package's folder, from the root.
	dir string
	// modules are those that a module's component is made from, as PATH@VERSION.
	modules []string
	// position is the package clause of its first file.
	position diag.Position
	outline  *outline
	// tags are the -t tags that the package uses.
	tags     []string
	problems diag.List
	// errorCalls are the positions at which the package or its imports call error().
	errorCalls map[diag.Position]bool
}

// compile loads and builds a package. Failures are in the result's problems.
// known is what the schema allows in that kind of package.
func (l *Loader) compile(files *source.FS, ref packageRef, known *shape) *cuePackage {
	view, problems := newOverlay(files, l.modules)
	if problems.HasErrors() {
		return &cuePackage{problems: problems}
	}
	name, position, problems := packageIn(files, ref.dir)
	pkg := &cuePackage{dir: ref.dir, position: position, problems: problems, tags: l.tags}
	if problems.HasErrors() {
		return pkg
	}
	built := l.loadFiles(view, ref, name, pkg.tags)
	// CUE refuses a tag that this package does not use, but another package may
	// use the tag. CUE names one tag at a time, so drop that tag and load again.
	for {
		accepted := withoutRefusedTag(pkg.tags, built)
		if len(accepted) == len(pkg.tags) {
			break
		}
		pkg.tags = accepted
		built = l.loadFiles(view, ref, name, pkg.tags)
	}
	if built.Err != nil {
		pkg.problems = describeLoadError(built.Err, position)
		return pkg
	}
	if ref.importPath != "" {
		pkg.modules = modulesOf(built)
		pkg.problems.Add(checkModuleComponent(built, ref, position)...)
	}
	pkg.errorCalls = errorCalls(built)
	view.showsData.Store(true)
	pkg.problems.Add(checkInputs(view, built, known)...)
	if pkg.problems.HasErrors() {
		return pkg
	}
	pkg.context = cuecontext.New()
	pkg.value = pkg.context.BuildInstance(built)
	pkg.outline = newOutline(built.Files)
	return pkg
}

// checkInputs reports what CUE would silently leave out of a package or its imports.
func checkInputs(view overlay, built *build.Instance, known *shape) diag.List {
	problems := checkSkippedFields(view.files, built, known)
	problems.Add(checkEmbeds(view, built)...)
	for _, imported := range built.Dependencies() {
		problems.Add(checkSkippedFields(view.files, imported, nil)...)
		problems.Add(checkEmbeds(view, imported)...)
	}
	return problems
}

// loadFiles parses the package and its imports, without evaluating them.
func (l *Loader) loadFiles(view overlay, ref packageRef, name string, tags []string) *build.Instance {
	dir, target := ref.dir, "."
	// Only by its import path does CUE resolve a package's imports as its own module asks.
	if ref.importPath != "" {
		imported := ast.ParseImportPath(ref.importPath)
		if !imported.ExplicitQualifier {
			imported.Qualifier = name
		}
		dir, target = "", imported.String()
	}
	return cueload.Instances([]string{target}, &cueload.Config{
		FS:         view,
		ParseFile:  view.parseFile,
		Dir:        "/" + dir,
		ModuleRoot: "/",
		Package:    name,
		Tags:       tags,
		Registry:   registry{modules: l.modules, view: view},
	})[0]
}

// withoutRefusedTag returns tags without the tag that made the load fail, if any did.
func withoutRefusedTag(tags []string, built *build.Instance) []string {
	if built.Err == nil || len(tags) == 0 {
		return tags
	}
	refused, ok := refusedTag(built.Err)
	if !ok {
		return tags
	}
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return tagName(tag) == refused })
}

func tagName(tag string) string {
	name, _, _ := strings.Cut(tag, "=")
	return name
}

// unusedTags reports the tags that neither the platform nor a component takes.
func (l *Loader) unusedTags(files *source.FS, used []string, platform *spec.Platform) diag.List {
	unused := slices.DeleteFunc(slices.Clone(l.tags), func(tag string) bool { return slices.Contains(used, tag) })
	for _, cluster := range platform.Clusters {
		for _, instance := range cluster.Instances {
			if len(unused) == 0 {
				return nil
			}
			taken := l.component(files, instance.Path.Value).tags
			unused = slices.DeleteFunc(unused, func(tag string) bool { return slices.Contains(taken, tag) })
		}
	}
	var problems diag.List
	for _, tag := range unused {
		problems.Add(diag.Errorf(code.Usage, diag.Position{}, "-t %s: neither the platform nor a component has this tag", tagName(tag)).
			WithHint("mark a field with @tag(%s), or correct the flag", tagName(tag)))
	}
	return problems
}
