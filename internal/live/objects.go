package live

import (
	"cmp"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

const (
	kustomizeGroup = "kustomize.toolkit.fluxcd.io"
	sourceGroup    = "source.toolkit.fluxcd.io"
	// fluxManager is the field manager that Flux applies as.
	fluxManager = "kustomize-controller"
	requestKey  = "reconcile.fluxcd.io/requestedAt"
)

func kustomizationKind() manifest.GroupKind {
	return manifest.GroupKind{Group: kustomizeGroup, Kind: "Kustomization"}
}

// reference names a Kustomization, or with Kind a source.
type reference struct{ Kind, Namespace, Name string }

func (r reference) String() string {
	return cmp.Or(r.Kind, "Kustomization") + " " + r.Namespace + "/" + r.Name
}

// fluxObject is the part of a Kustomization or a source that platen reads.
type fluxObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Suspend   bool          `json:"suspend"`
		Path      string        `json:"path"`
		SourceRef namedInSpec   `json:"sourceRef"`
		DependsOn []namedInSpec `json:"dependsOn"`
	} `json:"spec"`
	Status struct {
		Conditions             []metav1.Condition `json:"conditions"`
		ObservedGeneration     int64              `json:"observedGeneration"`
		LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
		LastAppliedRevision    string             `json:"lastAppliedRevision"`
		Artifact               struct {
			Revision string `json:"revision"`
		} `json:"artifact"`
		Inventory struct {
			Entries []inventoryEntry `json:"entries"`
		} `json:"inventory"`
	} `json:"status"`
}

type namedInSpec struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o *fluxObject) resolve(named namedInSpec) reference {
	return reference{Kind: named.Kind, Namespace: cmp.Or(named.Namespace, o.Namespace), Name: named.Name}
}

func (o *fluxObject) source() reference { return o.resolve(o.Spec.SourceRef) }

// ready returns the Ready condition, which is Unknown until Flux has seen this spec.
func (o *fluxObject) ready() metav1.Condition {
	ready := meta.FindStatusCondition(o.Status.Conditions, "Ready")
	if ready == nil || max(ready.ObservedGeneration, o.Status.ObservedGeneration) < o.Generation {
		return metav1.Condition{Status: metav1.ConditionUnknown, Message: "Flux has not picked it up yet"}
	}
	progress := meta.FindStatusCondition(o.Status.Conditions, "Reconciling")
	if progress != nil && ready.Status == metav1.ConditionUnknown {
		return metav1.Condition{Status: ready.Status, Message: progress.Message}
	}
	return *ready
}

// inventoryEntry is an object that a Kustomization has applied.
type inventoryEntry struct {
	ID      string `json:"id"`
	Version string `json:"v"`
}

// id reads NAMESPACE_NAME_GROUP_KIND, in which __ stands for a colon of the name.
func (e inventoryEntry) id() (manifest.ID, bool) {
	parts := strings.Split(e.ID, "_")
	n := len(parts)
	if n < 4 {
		return manifest.ID{}, false
	}
	return manifest.ID{
		GroupKind: manifest.GroupKind{Group: parts[n-2], Kind: parts[n-1]},
		Namespace: parts[0],
		Name:      strings.ReplaceAll(strings.Join(parts[1:n-2], "_"), "__", ":"),
	}, true
}

// kustomization is a live Flux Kustomization.
type kustomization struct {
	fluxObject
	// place is the part of this cluster's folder that it applies. It is zero for
	// one that applies something else.
	place tree.Place
}

func (k *kustomization) reference() reference { return reference{Namespace: k.Namespace, Name: k.Name} }

func (k *kustomization) isStage() bool { return k.place.Address.Name != "" }

// String names a stage as platen does, and any other as Flux does.
func (k *kustomization) String() string {
	if !k.isStage() {
		return k.reference().String()
	}
	return withStage(k.place.Address.Local(), k.place.Stage)
}

func withStage(name string, stage spec.Stage) string {
	if stage == spec.Main {
		return name
	}
	return name + " (" + stage.String() + ")"
}

// locate splits the Kustomization's path into the path of a rendered/ folder and
// a place within it. ok is false if the path is not one that platen generates.
func (k *kustomization) locate() (root string, place tree.Place, ok bool) {
	parts := strings.Split(strings.Trim(path.Clean("/"+k.Spec.Path), "/"), "/")
	for i := range parts {
		place, ok := tree.PlaceOf(path.Join(parts[i:]...) + "/object.yaml")
		if ok && (place.IsFlux || place.Address.FluxName(place.Stage) == k.Name) {
			return path.Clean(path.Join(parts[:i]...)), place, true
		}
	}
	return "", tree.Place{}, false
}

// ShortRevision cuts the digest of a Flux revision to the length that people quote.
func ShortRevision(revision string) string {
	const short = 8
	digestStart := strings.LastIndex(revision, ":") + 1
	if digestStart > 0 && len(revision) > digestStart+short {
		return revision[:digestStart+short]
	}
	return revision
}
