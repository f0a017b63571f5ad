package kustomize

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"platen.dev/platen/internal/manifest"
)

// These prefixes start the folder and file names that Kustomize sees. Each name
// is unique in the plan, so a lookup can ignore the folders above the name.
const (
	layerPrefix      = "platen-layer-"
	attachmentPrefix = "platen-file-"
)

// variant says which part of a plan one run of Kustomize builds.
type variant struct {
	// steps is how many of the plan's steps run.
	steps int
	// last, unless nil, replaces the value of the last step that runs.
	last any
	// names picks the objects to include by name. Nil picks all.
	names func(string) bool
	// withEmptyKeys stages empty keys as they were written, whatever the edition.
	withEmptyKeys bool
}

func (v variant) includes(name string) bool { return v.names == nil || v.names(name) }

// runs reports whether a step is part of the variant. A step for an object that
// is left out must be left out too, or Kustomize would fail to find the object.
func (v variant) runs(s *step) bool {
	if s.index >= v.steps {
		return false
	}
	return s.subject == "" || v.includes(s.subject)
}

func (v variant) valueOf(s *step) any {
	if s.index == v.steps-1 && v.last != nil {
		return v.last
	}
	return s.value
}

// stage is the file system of one run.
type stage struct {
	// FileSystem is nil: Kustomize builds with the two methods below alone.
	filesys.FileSystem
	plan    *plan
	variant variant
	files   map[string][]byte
}

// run returns the objects that Kustomize makes of a variant.
func (p *plan) run(v variant) (objects []built, err error) {
	withSchema(p.schemaUse, func() {
		defer recoverInto(&err)
		s := &stage{plan: p, variant: v, files: map[string][]byte{}}
		s.addLayer(p.root)
		options := krusty.MakeDefaultOptions()
		options.LoadRestrictions = types.LoadRestrictionsNone
		options.Reorder = krusty.ReorderOptionNone
		var resources resmap.ResMap
		resources, err = krusty.MakeKustomizer(options).Run(s, p.root.name)
		if err != nil {
			return
		}
		objects, err = p.collect(resources)
	})
	return objects, err
}

// CleanedAbs implements filesys.FileSystem.
func (s *stage) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if name := filepath.Base(path); strings.HasPrefix(name, layerPrefix) {
		return filesys.ConfirmedDir(filesys.Separator + name), "", nil
	}
	return "", "", errors.New("not a folder")
}

// ReadFile implements filesys.FileSystem.
func (s *stage) ReadFile(path string) ([]byte, error) {
	name := filepath.Base(path)
	if number, ok := strings.CutPrefix(name, attachmentPrefix); ok {
		if i, err := strconv.Atoi(number); err == nil {
			return s.plan.attachments[i].data, nil
		}
	}
	layerName := filepath.Base(filepath.Dir(path))
	if data, ok := s.files[layerName+"/"+name]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// addLayer writes the files of a layer and of the layers that it includes. It
// returns the path by which another layer refers to this layer.
func (s *stage) addLayer(l *layer) string {
	fields := manifest.Clone(l.settings)
	fields["resources"] = s.addResources(l)
	for _, component := range l.components {
		appendTo(fields, "components", s.addLayer(component))
	}
	early := map[string]any{}
	for _, step := range l.steps {
		if !s.variant.runs(step) {
			continue
		}
		value := s.variant.valueOf(step)
		switch {
		case step.early:
			appendTo(early, step.field, value)
		case !step.isEntry():
			fields[step.field] = value
		default:
			appendTo(fields, step.field, value)
		}
	}
	if len(early) > 0 {
		// Early steps go into an extra Component, because Kustomize runs Components
		// before the layer's own steps. The fields that must run before the early
		// steps move into that Component too.
		for _, field := range []string{"patches", "namespace", "namePrefix", "nameSuffix", "labels", "commonAnnotations"} {
			early[field] = fields[field]
			delete(fields, field)
		}
		appendTo(fields, "components", s.addKustomization(l.name+"-early", true, early))
	}
	return s.addKustomization(l.name, l.component, fields)
}

// isEntry reports whether the step is one entry of a list, and not a whole field.
func (s *step) isEntry() bool {
	switch s.field {
	case "namespace", "namePrefix", "nameSuffix", "commonAnnotations":
		return false
	}
	return true
}

func appendTo(fields map[string]any, key string, value any) {
	fields[key] = append(manifest.ListAt(fields, key), value)
}

func (s *stage) addKustomization(name string, component bool, fields map[string]any) string {
	if component {
		fields["kind"] = types.ComponentKind
	}
	s.files[name+"/kustomization.yaml"] = manifest.AppendYAML(nil, fields)
	return "../" + name
}

// addResources writes a layer's resources, and returns the entries that name them.
func (s *stage) addResources(l *layer) []any {
	resources := []any{}
	for i, entry := range l.resources {
		if entry.layer != nil {
			resources = append(resources, s.addLayer(entry.layer))
			continue
		}
		var data []byte
		for input := entry.inputs.start; input < entry.inputs.end; input++ {
			if !s.variant.includes(s.plan.inputs[input].Name()) {
				continue
			}
			if s.plan.stagesEmptyKeys(s.variant) {
				data = s.plan.appendWithEmptyKeys(data, input)
			} else {
				data = appendDocument(data, s.plan.staged(input))
			}
		}
		if data != nil {
			name := "objects-" + strconv.Itoa(i)
			s.files[l.name+"/"+name] = data
			resources = append(resources, name)
		}
	}
	return resources
}

// hiddenItems replaces the key "items" in a custom kind whose name ends in List.
// Kustomize would otherwise take each item for an object of its own.
const hiddenItems = "platenItems"

// staged returns an input as Kustomize is to see it. plan.restore undoes the changes.
func (p *plan) staged(input int) map[string]any {
	object := p.inputs[input]
	fields := manifest.With(object.Fields, strconv.Itoa(input), "metadata", "annotations", tokenKey)
	lacksNamespace := p.namespace != "" && object.Namespace() == ""
	if lacksNamespace && !isClusterScopedForKustomize(object) {
		fields = manifest.With(fields, p.namespace, "metadata", "namespace")
	}
	if items, ok := fields["items"]; ok && strings.HasSuffix(object.Kind(), "List") {
		fields[hiddenItems] = items
		delete(fields, "items")
	}
	return manifest.MapAt(p.shield(fields))
}

// isClusterScopedForKustomize asks kyaml's schema, so it must run within withSchema.
func isClusterScopedForKustomize(object *manifest.Object) bool {
	return resid.NewGvk(object.GroupKind().Group, object.Version(), object.Kind()).IsClusterScoped()
}
