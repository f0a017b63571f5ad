package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/tree"
)

// definition is a custom kind of a cluster. Its CRD may be megabytes large, so
// it is hashed and parsed only if an object of the kind asks for it.
type definition struct {
	Kind          manifest.GroupKind
	ClusterScoped bool
	Versions      []string
	// File holds the CRD, if an instance renders it.
	File string

	// digest and object are nil for a kind of which only the scope is declared.
	digest func() string
	object func() (*manifest.Object, error)
}

// newDefinition describes a CRD. data is its file, or nil if it has none yet.
func newDefinition(crd *manifest.Object, file string, data []byte) *definition {
	facts := crd.Defines()
	return &definition{
		Kind: facts.GroupKind, ClusterScoped: facts.ClusterScoped, Versions: facts.Versions, File: file,
		object: func() (*manifest.Object, error) { return crd, nil },
		digest: sync.OnceValue(func() string {
			if data == nil {
				return digestOf(tree.Generate(crd.Source, crd.Fields))
			}
			return digestOf(data)
		}),
	}
}

// attach gives a definition that came from the cache the bytes of its CRD.
func (d *definition) attach(data []byte) {
	d.digest = sync.OnceValue(func() string { return digestOf(data) })
	d.object = sync.OnceValues(func() (*manifest.Object, error) {
		objects, problems := manifest.Decode(tree.Dir+"/"+d.File, data)
		if len(objects) == 0 {
			return nil, errors.Join(errors.New("the file holds no CRD"), problems.Err())
		}
		return objects[0], nil
	})
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (d *definition) crd() manifest.CRD {
	crd := manifest.CRD{GroupKind: d.Kind, ClusterScoped: d.ClusterScoped, Versions: d.Versions, Definition: d.object}
	if d.digest != nil {
		crd.Digest = d.digest()
	}
	return crd
}

// catalog holds the custom kinds of one cluster.
type catalog map[manifest.GroupKind]*definition

// readDeclaredKinds reads the custom kinds in the cluster's scopes and crds.
func (r *run) readDeclaredKinds(ctx context.Context, c *clusterRun) {
	if c.spec == nil {
		return
	}
	for _, scope := range c.spec.Scopes {
		c.declared = append(c.declared, &definition{Kind: scope.GroupKind, ClusterScoped: scope.ClusterScoped})
	}
	names, problems := matchFiles(r.Files, c.spec.CRDs)
	c.problems.Add(problems...)
	for _, name := range names {
		file := r.crdFiles.Do(name.Value, func() crdFile { return readCRDs(r, name.Value) })
		c.declared = append(c.declared, file.definitions...)
		c.problems.Add(diag.From(file.problems, name.Position)...)
	}
	for _, reference := range c.spec.RemoteCRDs {
		file := r.readRemoteCRDs(ctx, reference)
		c.declared = append(c.declared, file.definitions...)
		c.problems.Add(diag.From(file.problems, reference[0].Position)...)
	}
}

type crdFile struct {
	definitions []*definition
	problems    diag.List
}

func readCRDs(r *run, name string) crdFile {
	data, err := r.Files.ReadFile(name)
	if err != nil {
		return crdFile{problems: diag.From(err, diag.Position{})}
	}
	objects, problems := manifest.Decode(name, data)
	return newCRDFile(name, objects, problems)
}

// newCRDFile takes the CRDs of a file and ignores its other objects, because the
// file may be an operator's whole install manifest.
func newCRDFile(name string, objects []*manifest.Object, problems diag.List) crdFile {
	file := crdFile{problems: problems}
	for _, o := range objects {
		if o.IsCRD() {
			file.definitions = append(file.definitions, newDefinition(o, "", nil))
		}
	}
	if len(file.definitions) == 0 && !problems.HasErrors() {
		file.problems.Add(diag.Warnf(code.UnmatchedTarget, diag.Position{}, "%s holds no CustomResourceDefinition", name).WithHint("narrow the pattern in crds"))
	}
	return file
}

// newCatalog collects the cluster's custom kinds that are known so far.
// A rendered CRD wins over a declared one.
func newCatalog(c *clusterRun) catalog {
	known := catalog{}
	add := func(definitions ...*definition) {
		for _, d := range definitions {
			known[d.Kind] = d
		}
	}
	add(c.declared...)
	for _, j := range c.jobs {
		switch {
		case j.out != nil:
			add(j.out.CRDs...)
		case j.draft != nil:
			for _, o := range j.draft.objects {
				if o.IsCRD() {
					add(newDefinition(flux.Protect(o), "", nil))
				}
			}
		case j.failure != nil && j.state == selected:
			// The instance failed, so take its CRDs from rendered/. Otherwise its
			// error would cause a warning in every instance that uses them.
			add(readExisting(j).CRDs...)
		}
	}
	return known
}

func (c catalog) find(kind manifest.GroupKind) (manifest.CRD, bool) {
	if d := c[kind]; d != nil {
		return d.crd(), true
	}
	return manifest.CRD{}, false
}

// lookup is what a catalog answered when it was asked for a kind.
type lookup struct {
	Kind                 manifest.GroupKind
	Found, ClusterScoped bool
	Digest               string
}

func (c catalog) answer(kind manifest.GroupKind) lookup {
	crd, found := c.find(kind)
	return lookup{Kind: kind, Found: found, ClusterScoped: crd.ClusterScoped, Digest: crd.Digest}
}

// recording returns a function like find that also adds each new answer to answers.
func (c catalog) recording(answers *[]lookup) func(manifest.GroupKind) (manifest.CRD, bool) {
	return func(kind manifest.GroupKind) (manifest.CRD, bool) {
		if !slices.ContainsFunc(*answers, func(l lookup) bool { return l.Kind == kind }) {
			*answers = append(*answers, c.answer(kind))
		}
		return c.find(kind)
	}
}

// isOutdated reports whether the catalog now answers otherwise than when the job's output was built.
func (j *job) isOutdated() bool {
	if j.out == nil {
		return false
	}
	return slices.ContainsFunc(j.out.Lookups, func(l lookup) bool { return j.cluster.catalog.answer(l.Kind) != l })
}

// lacksCRD reports whether an instance uses a custom kind that the catalog does not have.
func (c *clusterRun) lacksCRD() bool {
	isMissing := func(l lookup) bool { return c.catalog[l.Kind] == nil }
	return slices.ContainsFunc(c.jobs, func(j *job) bool {
		return j.out != nil && slices.ContainsFunc(j.out.Lookups, isMissing)
	})
}

func (c catalog) all() []manifest.CRD {
	kinds := slices.SortedFunc(maps.Keys(c), func(a, b manifest.GroupKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	var crds []manifest.CRD
	for _, kind := range kinds {
		crds = append(crds, c[kind].crd())
	}
	return crds
}
