package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// noiseOf returns the fold that takes an edit, or "".
func noiseOf(p *pair, e edit) FoldKind {
	before, wasText := e.before.(string)
	after, isText := e.after.(string)
	// Not a selector, which decides what an object acts on.
	inMetadata := strings.HasSuffix(strings.ToLower(e.path.fromEnd(2)), "metadata") && wasText && isText
	switch key := e.path.fromEnd(0); {
	case p.action == Removed:
		return FoldRemoved
	case p.latest().IsCRD() && schemaDepth(e.path) > 0:
		return FoldSchemas
	case inMetadata && e.path.fromEnd(1) == "labels" && (key == "helm.sh/chart" || key == "chart" || key == "app.kubernetes.io/version"):
		return FoldLabels
	case inMetadata && e.path.fromEnd(1) == "annotations" && namesChecksum(key) && isChecksum(before) && isChecksum(after):
		return FoldChecksums
	case len(e.path) == 2 && e.path.fromEnd(1) == "sops" && (key == "mac" || key == "lastmodified" || key == "version"):
		return FoldSOPS
	}
	return e.noise
}

func namesChecksum(key string) bool {
	key = strings.ToLower(key)
	return strings.Contains(key, "checksum") || strings.Contains(key, "hash") || strings.Contains(key, "sha256")
}

func isChecksum(text string) bool {
	return len(text) >= 16 && strings.Trim(text, "0123456789abcdef") == ""
}

// present sorts a pair's edits into those that are shown and those that are counted.
func (p *pair) present(all bool) {
	p.folded = map[FoldKind]int{}
	var inSchemas []edit
	for _, e := range p.edits {
		switch {
		case all:
			p.fields = append(p.fields, e.field())
		case e.noise == "" && p.latest().IsCRD():
			e.before, e.after = p.withoutSchemas(e.before), p.withoutSchemas(e.after)
			fallthrough
		case e.noise == "":
			p.fields = append(p.fields, e.field())
		case e.noise == FoldRemoved:
			p.folded[e.noise] += countFields(e.before)
		case e.noise == FoldLabels:
			p.folded[e.noise]++
			p.relabelled = append(p.relabelled, withoutTokens(e.before.(string)+" → "+e.after.(string)))
		case e.noise == FoldSchemas:
			p.folded[e.noise]++
			inSchemas = append(inSchemas, e)
		default:
			p.folded[e.noise]++
		}
	}
	p.fields = append(p.fields, summariseSchemas(inSchemas)...)
}

// countFields counts the values that hold no others.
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

func tallyFolds(pairs []*pair) []Fold {
	folds := []Fold{}
	for _, kind := range []FoldKind{FoldLabels, FoldChecksums, FoldOrder, FoldSOPS, FoldSchemas, FoldRemoved} {
		fold, uses := Fold{Kind: kind}, map[string]int{}
		for _, p := range pairs {
			fold.Fields, fold.Objects = fold.Fields+p.folded[kind], fold.Objects+min(p.folded[kind], 1)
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
