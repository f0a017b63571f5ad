// Package workload knows which objects run Pods, and what those Pods need from
// other objects.
package workload

import (
	"slices"

	"platen.dev/platen/internal/manifest"
)

// Template is the description of a Pod within an object. For a bare Pod, it is
// the object itself.
type Template struct {
	// Path leads from the object to the template.
	Path manifest.Path
	// Fields holds the template's metadata and spec.
	Fields map[string]any
}

// Spec returns the Pod's spec.
func (t Template) Spec() map[string]any { return manifest.MapAt(t.Fields, "spec") }

// SpecPath leads from the object to the Pod's spec.
func (t Template) SpecPath() manifest.Path { return t.Path.Key("spec") }

// Labels returns the labels of the Pod. It skips values that are not strings.
func (t Template) Labels() map[string]string {
	labels := map[string]string{}
	for key, value := range manifest.MapAt(t.Fields, "metadata", "labels") {
		if text, ok := value.(string); ok {
			labels[key] = text
		}
	}
	return labels
}

// Container is a container of a Pod.
type Container struct {
	// Path leads from the object to the container.
	Path   manifest.Path
	Fields map[string]any
	IsInit bool
}

// Containers returns the Pod's init containers and then its other containers.
func (t Template) Containers() []Container {
	var containers []Container
	for _, key := range []string{"initContainers", "containers"} {
		for i, item := range manifest.ListAt(t.Spec(), key) {
			containers = append(containers, Container{
				Path:   t.SpecPath().Key(key).Index(i),
				Fields: manifest.MapAt(item),
				IsInit: key == "initContainers",
			})
		}
	}
	return containers
}

// TemplateOf returns the template from which an object's Pods are made, and
// whether the object has one.
func TemplateOf(o *manifest.Object) (Template, bool) {
	keys, ok := templateKeys(o.GroupKind())
	if !ok {
		return Template{}, false
	}
	fields := manifest.MapAt(o.Fields, keys...)
	if manifest.MapAt(fields, "spec") == nil {
		return Template{}, false
	}
	return Template{Path: manifest.Keys(keys...), Fields: fields}, true
}

// RunsPods reports whether objects of a kind can have a template.
func RunsPods(kind manifest.GroupKind) bool {
	_, ok := templateKeys(kind)
	return ok
}

// templateKeys returns where a kind keeps its Pod template. The custom kinds are
// those known to make their Pods from it as a Deployment does. Other operators
// add to a template, so it alone does not say what their Pods are like.
func templateKeys(kind manifest.GroupKind) ([]string, bool) {
	var kinds []string
	switch kind.Group {
	case "":
		if kind.Kind == "Pod" {
			return nil, true
		}
		kinds = []string{"ReplicationController"}
	case "apps":
		kinds = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"}
	case "batch":
		if kind.Kind == "CronJob" {
			return []string{"spec", "jobTemplate", "spec", "template"}, true
		}
		kinds = []string{"Job"}
	case "argoproj.io":
		kinds = []string{"Rollout"}
	case "apps.kruise.io":
		kinds = []string{"CloneSet", "StatefulSet", "DaemonSet"}
	}
	return []string{"spec", "template"}, slices.Contains(kinds, kind.Kind)
}

// IsJob reports whether the object is a Job.
func IsJob(o *manifest.Object) bool {
	return o.GroupKind() == manifest.GroupKind{Group: "batch", Kind: "Job"}
}

// IsPod reports whether the object is a bare Pod.
func IsPod(o *manifest.Object) bool { return o.GroupKind() == manifest.GroupKind{Kind: "Pod"} }
