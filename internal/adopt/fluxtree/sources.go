package fluxtree

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree/ignore"
)

// locate finds the folder of this repository that a Kustomization applies.
func (t *Tree) locate(g *group) error {
	if manifest.Dig(g.Fields, "spec", "kubeConfig") != nil {
		return errors.New("it applies to another cluster")
	}
	source := g.spec.SourceRef.sourceIn(g.Namespace())
	if t.isOwnRepository(source) {
		return t.open(g, CleanPath(g.spec.Path), t.hiddenFrom(source))
	}
	if generator, index := t.generatorOf(source); generator != nil {
		return t.locateInArtifact(g, generator, index)
	}
	return fmt.Errorf("it reads the %s, which is not this repository", source)
}

// isOwnRepository reports whether a source holds the files of this checkout and no others.
func (t *Tree) isOwnRepository(id manifest.ID) bool {
	if id.Kind != "GitRepository" {
		return false
	}
	given, isKnown := t.sourceSpec(id)
	if len(given.Include) > 0 {
		return false
	}
	if id == t.ownSource {
		return true
	}
	own, isOwnKnown := t.sourceSpec(t.ownSource)
	if !isOwnKnown {
		own.URL = t.repo.URL
		own.Ref.Branch = t.repo.Branch
	}
	return isKnown && given.Ref == own.Ref && isSameRepository(given.URL, own.URL)
}

func (t *Tree) sourceSpec(id manifest.ID) (given sourceSpec, isKnown bool) {
	o := t.objects[id]
	return given, o != nil && readSpec(o.Object, &given) == nil
}

// isSameRepository takes the SSH and the HTTPS address of a repository for the same.
func isSameRepository(a, b string) bool {
	identify := func(address string) string {
		parsed, err := spec.ParseGitURL(address)
		if err != nil {
			return ""
		}
		host := parsed.Host
		if parsed.Scheme == "ssh" {
			host = parsed.Hostname()
		}
		return strings.ToLower(host + "/" + strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git"))
	}
	return identify(a) != "" && identify(a) == identify(b)
}

func (t *Tree) artifactOf(source manifest.ID) *ignore.Artifact {
	if t.artifacts[source] == nil {
		given, _ := t.sourceSpec(source)
		t.artifacts[source] = ignore.NewArtifact(t.repo.FS, given.Ignore)
	}
	return t.artifacts[source]
}

// hiddenFrom returns a test for the files that a GitRepository of this repository does not deliver.
func (t *Tree) hiddenFrom(source manifest.ID) func(string) bool {
	artifact := t.artifactOf(source)
	return func(name string) bool { return artifact.Hides(name) || t.repo.IsUntracked(name) }
}

// generatorOf returns the ArtifactGenerator that makes an ExternalArtifact, and the index of that artifact.
func (t *Tree) generatorOf(artifact manifest.ID) (*generatorSpec, int) {
	if artifact.Kind != "ExternalArtifact" {
		return nil, 0
	}
	for _, g := range t.groups {
		for _, o := range g.objects {
			var generator generatorSpec
			if o.GroupKind() != generatorKind() || o.Namespace() != artifact.Namespace || readSpec(o.Object, &generator) != nil {
				continue
			}
			for i, made := range generator.Artifacts {
				if made.Name == artifact.Name {
					return &generator, i
				}
			}
		}
	}
	return nil, 0
}

// locateInArtifact follows an ArtifactGenerator back to the repository. That works if the artifact
// is one folder of the repository, or some folders below it that keep their places.
func (t *Tree) locateInArtifact(g *group, generator *generatorSpec, index int) error {
	artifact := g.spec.SourceRef.sourceIn(g.Namespace())
	sources := map[string]manifest.ID{}
	for _, source := range generator.Sources {
		sources["@"+source.Alias] = source.sourceIn(artifact.Namespace)
	}
	var (
		top    string
		copied []string
		source manifest.ID
	)
	for _, rule := range generator.Artifacts[index].Copy {
		alias, from, _ := strings.Cut(rule.From, "/")
		source = sources[alias]
		if !t.isOwnRepository(source) {
			return fmt.Errorf("the %s has files that are not from this repository", artifact)
		}
		from, isFolder := strings.CutSuffix("/"+from, "/**")
		to := strings.TrimSuffix(strings.TrimPrefix(rule.To, "@artifact"), "/")
		above, keepsPlace := strings.CutSuffix(from, to)
		top = cmp.Or(top, CleanPath(above))
		if !isFolder || !keepsPlace || top != CleanPath(above) || len(rule.Exclude) > 0 || rule.Strategy != "" {
			return fmt.Errorf("the %s does more than copy whole folders to their own places", artifact)
		}
		copied = append(copied, CleanPath(from))
	}
	isHidden := t.hiddenFrom(source)
	return t.open(g, path.Join(top, CleanPath(g.spec.Path)), func(name string) bool {
		return isHidden(name) || !slices.ContainsFunc(copied, func(dir string) bool { return isWithin(name, dir) })
	})
}

// isWithin reports whether name is dir, or lies below it.
func isWithin(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}
