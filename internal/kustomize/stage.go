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

// The names that Kustomize sees. Each is unique, whatever folder it is looked for in.
const (
	layerPrefix      = "platen-layer-"
	attachmentPrefix = "platen-file-"
)

// variant is a run of Kustomize over some of a plan.
type variant struct {
	// steps is how many of the plan's steps run.
	steps int
	// last replaces the value of the last of them, if it is not nil.
	last any
	// names picks the objects to include by name. Nil picks all.
	names func(string) bool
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
		if resources, err = krusty.MakeKustomizer(options).Run(s, p.root.name); err == nil {
			objects, err = p.collect(resources)
		}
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
	if data, ok := s.files[filepath.Base(filepath.Dir(path))+"/"+name]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// addLayer writes a layer and those below it, and returns the way to it from another.
func (s *stage) addLayer(l *layer) string {
	fields := manifest.Clone(l.settings)
	fields["resources"] = s.addResources(l)
	for _, component := range l.components {
		appendTo(fields, "components", s.addLayer(component))
	}
	early := map[string]any{}
	for _, step := range l.steps {
		if step.index >= s.variant.steps || step.subject != "" && s.variant.names != nil && !s.variant.names(step.subject) {
			continue
		}
		switch value := s.variant.valueOf(step); {
		case step.early:
			appendTo(early, step.field, value)
		case !step.isEntry():
			fields[step.field] = value
		default:
			appendTo(fields, step.field, value)
		}
	}
	if len(early) > 0 {
		// A last component runs before the layer's own transformers, so it takes
		// along those that come first.
		for _, field := range []string{"patches", "namespace", "namePrefix", "nameSuffix", "labels", "commonAnnotations"} {
			early[field] = fields[field]
			delete(fields, field)
		}
		appendTo(fields, "components", s.addKustomization(l.name+"-early", true, early))
	}
	return s.addKustomization(l.name, l.component, fields)
}

func (s *step) isEntry() bool {
	return s.field != "namespace" && s.field != "namePrefix" && s.field != "nameSuffix" && s.field != "commonAnnotations"
}

func appendTo(fields map[string]any, key string, value any) {
	fields[key] = append(asList(fields[key]), value)
}

func (s *stage) addKustomization(name string, component bool, fields map[string]any) string {
	if component {
		fields["kind"] = types.ComponentKind
	}
	s.files[name+"/kustomization.yaml"] = manifest.AppendYAML(nil, fields)
	return "../" + name
}

func (s *stage) addResources(l *layer) []any {
	resources := []any{}
	for i, entry := range l.resources {
		if entry.layer != nil {
			resources = append(resources, s.addLayer(entry.layer))
			continue
		}
		var data []byte
		for input := entry.inputs.start; input < entry.inputs.end; input++ {
			if s.variant.names == nil || s.variant.names(s.plan.inputs[input].Name()) {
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

// hiddenItems stands in for the items of a custom kind whose name ends in List,
// which Kustomize would take apart.
const hiddenItems = "platenItems"

// staged returns an input as Kustomize is to see it. Restore undoes the changes.
func (p *plan) staged(input int) map[string]any {
	object := p.inputs[input]
	fields := manifest.With(object.Fields, strconv.Itoa(input), "metadata", "annotations", tokenKey)
	if p.namespace != "" && object.Namespace() == "" && !resid.NewGvk(object.GroupKind().Group, object.Version(), object.Kind()).IsClusterScoped() {
		fields = manifest.With(fields, p.namespace, "metadata", "namespace")
	}
	if items, ok := fields["items"]; ok && strings.HasSuffix(object.Kind(), "List") {
		fields[hiddenItems] = items
		delete(fields, "items")
	}
	return asMap(p.shield(fields))
}
