package repair

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// A template that prints a value which is not set leaves a null. As a field of a
// built-in kind, a null means "not set" all the way to the cluster. Elsewhere it
// turns into something else, or the server refuses it.

// nullFate is what becomes of a null that is left in an object.
type nullFate int

const (
	// becomesEmpty is the fate of a null among strings, under Helm too. The key must
	// stay: a selector or a Pod may depend on it.
	becomesEmpty nullFate = iota
	// becomesText is the fate of an annotation, which Flux's build turns into "null".
	becomesText
	// becomesZero is the fate of a quantity, such as a limit.
	becomesZero
	// exceedsRequest is becomesZero for a limit that has a request. The server refuses it.
	exceedsRequest
	// isRefused is the fate of a null that a CRD does not allow. Helm 3 and kubectl
	// have the server drop it, but server-side apply does not.
	isRefused
)

// null is a null within an object.
type null struct {
	path manifest.Path
	fate nullFate
}

// settleNulls replaces each null that would not reach the cluster as "not set".
func settleNulls(s Subject, o *manifest.Object) (*manifest.Object, diag.List) {
	if !s.HasNull.Do(o, func() bool { return manifest.HasNull(o.Fields) }) {
		return o, nil
	}
	nulls, problems := findNulls(s, o)
	fields := o.Fields
	var left []null
	for _, n := range nulls {
		isInEdition := s.Edition.Has(code.NullValue) || n.isSettledInEveryEdition(o)
		switch {
		case o.Encrypted != nil || !isInEdition:
			left = append(left, n)
		case n.fate == becomesEmpty || n.fate == becomesText:
			fields = n.path.With(fields, "")
		default:
			fields = n.path.Without(fields)
		}
	}
	if len(left) > 0 {
		// One message for each object is enough. The later fates are the graver ones.
		gravest := slices.MaxFunc(left, func(a, b null) int { return int(a.fate - b.fate) })
		problems.Add(gravest.warning(o)...)
	}
	if len(left) == len(nulls) {
		return o, problems
	}
	return o.Changed(fields, "null that would change its meaning", nil), problems
}

// isSettledInEveryEdition reports whether the null makes the object wrong, and
// can go without restarting a Pod or renaming a hook Job.
func (n null) isSettledInEveryEdition(o *manifest.Object) bool {
	switch n.fate {
	case becomesText:
		return !workload.IsJob(o)
	case becomesZero:
		_, runsPods := workload.TemplateOf(o)
		return !runsPods
	}
	// Nothing runs from an object that the server refuses.
	return n.fate == exceedsRequest || n.fate == isRefused
}

// warning describes a null that stays in the object.
func (n null) warning(o *manifest.Object) diag.List {
	var outcome string
	switch {
	case n.fate == isRefused:
		return nil // The checks report this as an error.
	case n.fate == becomesEmpty && o.Encrypted != nil:
		return nil // The cluster gets what a repair would have written.
	case n.fate == becomesEmpty:
		outcome = `the cluster stores as ""`
	case n.fate == becomesText:
		outcome = `Flux turns into the text "null"`
	default:
		outcome = "the cluster stores as 0"
	}
	return diag.List{o.Warnf(code.NullValue, n.path, "%s: %s is null, which %s", o, n.path, outcome).WithHint("give it a value, or remove it")}
}

// findNulls returns the nulls of an object that have one of the fates. It warns of
// a null whose fate is unknown.
func findNulls(s Subject, o *manifest.Object) ([]null, diag.List) {
	versions := kube.Versions(o.GroupKind())
	if versions == nil {
		nulls := typedNulls(kube.TypeNamed("meta.v1.ObjectMeta"), o.Fields["metadata"], manifest.Keys("metadata"))
		refused, problems := customNulls(s, o)
		return append(nulls, refused...), problems
	}
	for _, api := range versions {
		if api.APIVersion == o.APIVersion() {
			// Flux does not apply a status.
			return typedNulls(api.Type(), manifest.Without(o.Fields, "status"), nil), nil
		}
	}
	return nil, nil
}

// typedNulls returns the nulls in the maps of strings and quantities within a value
// of a built-in type.
func typedNulls(t *kube.Type, value any, at manifest.Path) (nulls []null) {
	if t == nil || !manifest.HasNull(value) {
		return nil
	}
	if t.Shape == kube.List {
		for i, item := range manifest.ListAt(value) {
			nulls = append(nulls, typedNulls(t.Elem, item, at.Index(i))...)
		}
		return nulls
	}
	fields := manifest.MapAt(value)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch {
		case t.Shape == kube.Struct && t.Field(key) != nil:
			nulls = append(nulls, typedNulls(t.Field(key).Type, fields[key], at.Key(key))...)
		case t.Shape == kube.Map && fields[key] == nil:
			nulls = append(nulls, nullEntry(t.Elem, at.Key(key))...)
		case t.Shape == kube.Map:
			nulls = append(nulls, typedNulls(t.Elem, fields[key], at.Key(key))...)
		}
	}
	for i, n := range nulls {
		isOwnLimit := len(n.path) == len(at)+2 && n.path[len(at)].Key == "limits" && n.fate == becomesZero
		if isOwnLimit && isPositive(manifest.Dig(value, "requests", n.path[len(at)+1].Key)) {
			nulls[i].fate = exceedsRequest
		}
	}
	return nulls
}

// nullEntry describes a null in a map whose values have the type elem.
func nullEntry(elem *kube.Type, at manifest.Path) []null {
	isAnnotation := len(at) == 3 && at[0].Key == "metadata" && at[1].Key == "annotations"
	switch {
	case isAnnotation:
		return []null{{at, becomesText}}
	case elem.Shape == kube.String || elem.Shape == kube.Bytes:
		return []null{{at, becomesEmpty}}
	case elem.Shape == kube.Quantity:
		return []null{{at, becomesZero}}
	}
	return nil
}

// isPositive reports whether value is a quantity above zero.
func isPositive(value any) bool {
	quantity, err := resource.ParseQuantity(fmt.Sprint(value))
	return err == nil && quantity.Sign() > 0
}
