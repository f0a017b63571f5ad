package spec

import (
	"cmp"
	"strings"
)

// Names of instances that platen makes itself.
const (
	// ProjectInstance expands a project.
	ProjectInstance = "project"
	// NamespacesInstance creates the namespaces that nothing else renders.
	NamespacesInstance = "namespaces"
)

// Address names an instance. Project is "" outside a project.
type Address struct{ Cluster, Project, Name string }

// String gives prod/web or prod/payments/api.
func (a Address) String() string { return a.Cluster + "/" + a.Local() }

// Local gives the address within its cluster, as dependsOn takes it.
func (a Address) Local() string {
	if a.Project == "" {
		return a.Name
	}
	return a.Project + "/" + a.Name
}

// Compare orders addresses by cluster, then project, then name.
func (a Address) Compare(b Address) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name))
}

// IsSetup reports whether the instance only prepares the ground for others: it is
// a project's own instance or the generated one. Such an instance has one stage.
func (a Address) IsSetup() bool {
	if a.Project == "" {
		return a.Name == NamespacesInstance
	}
	return a.Name == ProjectInstance
}

// FluxName is the name of the Flux Kustomization for one stage of the instance.
// It must never change: Flux deletes the objects of a renamed Kustomization.
func (a Address) FluxName(stage Stage) string {
	name := strings.ReplaceAll(a.Local(), "/", ".")
	if stage == Main {
		return name
	}
	return name + "-" + stage.String()
}

// Stage is a part of an instance that Flux applies by itself.
type Stage int

// The stages, in the order in which Flux applies them.
const (
	Setup Stage = iota
	Pre
	Main
	Post
)

// Stages returns every stage in order.
func Stages() []Stage { return []Stage{Setup, Pre, Main, Post} }

// String gives the stage's name.
func (s Stage) String() string { return [...]string{"setup", "pre", "main", "post"}[s] }

// IsLabel reports whether name is a DNS label, as the parts of an address are.
func IsLabel(name string) bool {
	isOther := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }
	if name == "" || len(name) > 63 || strings.ContainsFunc(name, isOther) {
		return false
	}
	return name[0] != '-' && name[len(name)-1] != '-'
}
