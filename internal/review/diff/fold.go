package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// noiseOf returns the kind of noise that an edit is, or "" if the report must show it.
func noiseOf(p *pair, e edit) FoldKind {
	switch {
	case p.action == Removed:
		return FoldRemoved
	case p.latest().IsCRD() && schemaDepth(e.path) > 0:
		return FoldSchemas
	case e.changesVersionLabel():
		return FoldLabels
	case e.changesChecksum():
		return FoldChecksums
	case e.changesSOPSMetadata():
		return FoldSOPS
	}
	return e.noise
}

// changesMetadata reports whether the edit changes one text in the "labels" or
// "annotations" of metadata, or of a field such as podMetadata. A label in a
// selector does not count, because it decides what an object acts on.
func (e edit) changesMetadata(field string) bool {
	_, wasText := e.before.(string)
	_, isText := e.after.(string)
	if !wasText || !isText || e.path.fromEnd(1) != field {
		return false
	}
	return strings.HasSuffix(strings.ToLower(e.path.fromEnd(2)), "metadata")
}

func (e edit) changesVersionLabel() bool {
	switch e.path.fromEnd(0) {
	case "helm.sh/chart", "chart", "app.kubernetes.io/version":
		return e.changesMetadata("labels")
	}
	return false
}

func (e edit) changesChecksum() bool {
	if !e.changesMetadata("annotations") || !namesChecksum(e.path.fromEnd(0)) {
		return false
	}
	return isChecksum(manifest.TextAt(e.before)) && isChecksum(manifest.TextAt(e.after))
}

// changesSOPSMetadata reports whether the edit is to a field that SOPS rewrites on saving.
func (e edit) changesSOPSMetadata() bool {
	if len(e.path) != 2 || e.path.fromEnd(1) != "sops" {
		return false
	}
	key := e.path.fromEnd(0)
	return key == "mac" || key == "lastmodified" || key == "version"
}

func namesChecksum(key string) bool {
	key = strings.ToLower(key)
	return strings.Contains(key, "checksum") || strings.Contains(key, "hash") || strings.Contains(key, "sha256")
}

func isChecksum(text string) bool {
	return len(text) >= 16 && strings.Trim(text, "0123456789abcdef") == ""
}

// showOrFold sorts a pair's edits into those that are shown and those that are counted.
func (p *pair) showOrFold(all bool) {
	p.folded = map[FoldKind]int{}
	var inSchemas []edit
	for _, e := range p.edits {
		switch {
		case all:
			p.fields = append(p.fields, e.field())
		case e.noise == "":
			if p.latest().IsCRD() {
				e.before = p.withoutSchemas(e.before)
				e.after = p.withoutSchemas(e.after)
			}
			p.fields = append(p.fields, e.shownFields()...)
		case e.noise == FoldRemoved:
			p.folded[e.noise] += countFields(e.before)
		case e.noise == FoldLabels:
			p.folded[e.noise]++
			change := manifest.TextAt(e.before) + " → " + manifest.TextAt(e.after)
			p.relabelled = append(p.relabelled, withoutTokens(change))
		case e.noise == FoldSchemas:
			p.folded[e.noise]++
			inSchemas = append(inSchemas, e)
		default:
			p.folded[e.noise]++
		}
	}
	p.fields = append(p.fields, summariseSchemas(inSchemas)...)
}

// countFields counts the scalars within value. An empty map or list counts as one.
func countFields(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			count += countFields(inner)
		}
	case []any:
		for _, item := range value {
			count += countFields(item)
		}
	}
	return max(count, 1)
}

// tallyFolds adds up what all pairs have folded, for each kind of noise.
func tallyFolds(pairs []*pair) []Fold {
	folds := []Fold{}
	for _, kind := range []FoldKind{FoldLabels, FoldChecksums, FoldOrder, FoldSOPS, FoldSchemas, FoldRemoved} {
		fold := Fold{Kind: kind}
		uses := map[string]int{} // how often each change of a version label occurs
		for _, p := range pairs {
			if p.folded[kind] > 0 {
				fold.Fields += p.folded[kind]
				fold.Objects++
			}
			if kind == FoldLabels {
				for _, change := range p.relabelled {
					uses[change]++
				}
			}
		}
		fold.Details = slices.AppendSeq([]string{}, maps.Keys(uses))
		slices.SortFunc(fold.Details, func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
		if fold.Fields > 0 {
			folds = append(folds, fold)
		}
	}
	return folds
}
