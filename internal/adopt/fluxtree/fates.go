package fluxtree

import (
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// fate is what the import makes of an object that a converted Kustomization applies.
type fate int

const (
	// rendered objects are written to rendered/ as they are.
	rendered fate = iota
	// converted objects are Kustomizations and HelmReleases whose place instances take.
	converted
	// needless objects served only converted ones: sources, and ConfigMaps of values.
	needless
	// repeated objects are applied by an earlier Kustomization too.
	repeated
	// secret objects are Secrets in plain text, which are never copied.
	secret
	// bootstrapped objects go on being applied by the root.
	bootstrapped
)

// fates decides on every object of the converted Kustomizations.
func (t *Tree) fates() map[*applied]fate {
	fates := map[*applied]fate{}
	handedFiles := t.handedFiles()
	for _, g := range t.groups {
		if !g.isConverted() {
			continue
		}
		for _, o := range g.objects {
			switch {
			case t.isReplaced(o.ID()):
				fates[o] = converted
			case g == t.root && !slices.Contains(handedFiles, o.built.Source):
				fates[o] = bootstrapped
			case t.objects[o.ID()] != o:
				fates[o] = repeated
			case isPlainSecret(o.Object):
				fates[o] = secret
			default:
				fates[o] = rendered
			}
		}
	}
	t.markNeedless(fates)
	return fates
}

// isReplaced reports whether id is a Kustomization or a HelmRelease that is converted.
func (t *Tree) isReplaced(id manifest.ID) bool {
	switch id.GroupKind {
	case KustomizationKind():
		g := t.groupAt(id)
		return g != nil && g != t.root && g.isConverted()
	case ReleaseKind():
		r := t.releaseAt(id)
		return r != nil && r.isConverted()
	}
	return false
}

func isPlainSecret(o *manifest.Object) bool {
	hasValues := slices.ContainsFunc(manifest.SecretFields(), func(field string) bool { return len(manifest.MapAt(o.Fields, field)) > 0 })
	return o.IsSecret() && !o.HasSOPS() && hasValues
}

// handedFiles returns the files of the root folder that the root stops applying. There are none
// if the folder has its own kustomization. Files with Flux itself or with a Secret stay too.
func (t *Tree) handedFiles() []string {
	if t.root.file != "" || t.root.stays != "" {
		return nil
	}
	files := slices.DeleteFunc(slices.Clone(t.root.entries), func(name string) bool {
		return !isYAMLFile(name) || isWithin(name, path.Join(t.root.dir, fluxSystem))
	})
	for _, o := range t.root.objects {
		isFluxItself := o.ID() == t.root.ID() || o.ID() == t.ownSource || o.GroupKind() == generatorKind() ||
			strings.HasSuffix(o.GroupKind().Group, "fluxcd.controlplane.io")
		if isFluxItself || o.IsSecret() || o.HasSOPS() {
			files = slices.DeleteFunc(files, func(name string) bool { return name == o.built.Source })
		}
	}
	return files
}

func isYAMLFile(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

// markNeedless finds the sources and ConfigMaps that only converted releases name.
func (t *Tree) markNeedless(fates map[*applied]fate) {
	hasUnread := slices.ContainsFunc(t.groups, func(g *group) bool { return g.isUnread })
	candidates := map[*applied]bool{}
	for _, r := range t.releases {
		if !r.isConverted() {
			continue
		}
		for _, id := range slices.Concat(r.sources, r.configMaps) {
			o := t.objects[id]
			// What platen cannot read may use a HelmRepository or a ConfigMap, which are often shared.
			mayBeShared := hasUnread && (id.Kind == "HelmRepository" || id.Kind == "ConfigMap" && o.built.Generated == nil)
			if f, isKnown := fates[o]; isKnown && f == rendered && id != t.ownSource && !mayBeShared {
				candidates[o] = true
			}
		}
	}
	named := &mentions{}
	for _, o := range t.objects {
		if !candidates[o] && fates[o] != converted {
			named.add(o.Object)
		}
	}
	for _, r := range t.releases {
		for _, o := range r.installed {
			if !o.IsCRD() {
				named.add(o)
			}
		}
	}
	// A source that is still named may name another in turn.
	for isGrowing := true; isGrowing; {
		isGrowing = false
		for o := range candidates {
			if named.has(o.ID()) {
				named.add(o.Object)
				delete(candidates, o)
				isGrowing = true
			}
		}
	}
	for o := range candidates {
		fates[o] = needless
	}
}

// mentions holds what objects may refer to: each text in them, and each pair of a kind and a name.
type mentions struct {
	texts strings.Builder
	pairs [][2]string
}

func (m *mentions) add(o *manifest.Object) {
	manifest.Walk(manifest.Without(o.Fields, "metadata"), func(_ manifest.Path, value any) {
		if text, isText := value.(string); isText {
			m.texts.WriteString(text + "\n")
		} else if kind := manifest.TextAt(value, "kind"); kind != "" {
			m.pairs = append(m.pairs, [2]string{kind, manifest.TextAt(value, "name")})
		}
	})
}

// has is generous for a ConfigMap, which any text can name. A reference to a source gives its kind.
func (m *mentions) has(id manifest.ID) bool {
	if id.Kind == "ConfigMap" {
		return strings.Contains(m.texts.String(), id.Name)
	}
	return slices.Contains(m.pairs, [2]string{id.Kind, id.Name})
}

// Mentions reports whether the spec of a Flux object may refer to a source or a ConfigMap.
func Mentions(o *manifest.Object, id manifest.ID) bool {
	named := &mentions{}
	named.add(&manifest.Object{Fields: manifest.MapAt(o.Fields, "spec")})
	return named.has(id)
}
