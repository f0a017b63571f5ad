package fluxtree

import (
	"cmp"
	"encoding/json"
	"fmt"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	helmGroup      = "helm.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	// fluxSystem is the name and the namespace of what `flux bootstrap` creates.
	fluxSystem = "flux-system"
)

// KustomizationKind returns the group and kind of Flux's Kustomization.
func KustomizationKind() manifest.GroupKind {
	return manifest.GroupKind{Group: kustomizeGroup, Kind: "Kustomization"}
}

// ReleaseKind returns the group and kind of Flux's HelmRelease.
func ReleaseKind() manifest.GroupKind {
	return manifest.GroupKind{Group: helmGroup, Kind: "HelmRelease"}
}

// SourceKind returns the group and kind of one of Flux's sources.
func SourceKind(kind string) manifest.GroupKind {
	return manifest.GroupKind{Group: sourceGroup, Kind: kind}
}

func generatorKind() manifest.GroupKind {
	return manifest.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}
}

// applied is an object as Flux applies it.
type applied struct {
	*manifest.Object
	// built is the object before variables are replaced. It knows its file and its earlier forms.
	built *manifest.Object
	group *group
	// isInexact is set if its variables could not be replaced.
	isInexact bool
}

// position returns the line that defines the object.
func (a *applied) position() diag.Position {
	if a.built == nil || a.built.Origin == nil {
		return diag.Position{}
	}
	return a.built.Origin(manifest.Keys("kind"))
}

// asWritten returns an object as it stands in its file.
func asWritten(o *manifest.Object) *manifest.Object {
	if len(o.Steps) == 0 {
		return o
	}
	return &manifest.Object{Fields: o.Steps[0].Before}
}

// readSpec fills a struct from an object's spec.
func readSpec(o *manifest.Object, into any) error {
	data, err := json.Marshal(o.Fields["spec"])
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if wrong, ok := err.(*json.UnmarshalTypeError); ok { //nolint:errorlint // Unmarshal wraps nothing.
		return fmt.Errorf("spec.%s of %s has the wrong type", wrong.Field, o.ID())
	}
	return err
}

// reference names another object from within a spec.
type reference struct{ Kind, Name, Namespace string }

// in returns the ID of the object, given the namespace of the object that names it.
func (r reference) in(kind manifest.GroupKind, namespace string) manifest.ID {
	return manifest.ID{GroupKind: kind, Namespace: cmp.Or(r.Namespace, namespace), Name: r.Name}
}

func (r reference) sourceIn(namespace string) manifest.ID { return r.in(SourceKind(r.Kind), namespace) }

// dataReference is an entry of substituteFrom or valuesFrom.
type dataReference struct {
	Kind, Name, ValuesKey, TargetPath string
	Optional, Literal                 bool
}

func (r dataReference) in(namespace string) manifest.ID {
	return manifest.ID{GroupKind: manifest.GroupKind{Kind: r.Kind}, Namespace: namespace, Name: r.Name}
}

// kustomizationSpec is the part of a Kustomization's spec that decides what is applied, and when.
type kustomizationSpec struct {
	Path                                   string
	SourceRef                              reference
	DependsOn, HealthChecks                []reference
	Suspend, Wait, IgnoreMissingComponents bool
	TargetNamespace, ServiceAccountName    string
	Components                             []string
	PostBuild                              struct {
		Substitute         map[string]string
		SubstituteFrom     []dataReference
		SubstituteStrategy string
	}
}

// chartSpec is the spec of a HelmChart, or spec.chart.spec of a HelmRelease.
type chartSpec struct {
	Chart, Version, ReconcileStrategy string
	SourceRef                         reference
	ValuesFiles                       []string
	IgnoreMissingValuesFiles          bool
}

// actionSpec is a HelmRelease's spec.install or spec.upgrade.
type actionSpec struct {
	CRDs                                                                                          string
	CreateNamespace, SkipCRDs, DisableHooks, DisableWait, DisableSchemaValidation, PreserveValues bool
}

// releaseSpec is the part of a HelmRelease's spec that has a type.
type releaseSpec struct {
	Chart                                          struct{ Spec chartSpec }
	ChartRef                                       reference
	ReleaseName, TargetNamespace, StorageNamespace string
	ServiceAccountName, Timeout                    string
	PostRenderStrategy                             string
	Suspend                                        bool
	DependsOn                                      []reference
	ValuesFrom                                     []dataReference
	Install, Upgrade                               actionSpec
}

// sourceSpec holds the fields of every kind of source.
type sourceSpec struct {
	URL, Type, Ignore string
	Insecure          bool
	Ref               struct{ Branch, Tag, Name, Commit, Semver, SemverFilter, Digest string }
	Include           []struct{ ToPath string }
	SparseCheckout    []string
}

// generatorSpec is the spec of an ArtifactGenerator.
type generatorSpec struct {
	Sources []struct {
		reference
		Alias string
	}
	Artifacts []struct {
		Name string
		Copy []struct {
			From, To, Strategy string
			Exclude            []string
		}
	}
}
