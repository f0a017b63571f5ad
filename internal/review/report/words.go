// Package report writes a diff.Report as text, Markdown, JSON or HTML. Whatever came
// from a manifest stays text in each of them.
package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/review/diff"
)

// Options shape what is written.
type Options struct {
	// All shortens no list of names.
	All bool
	// Color is for text on a terminal.
	Color bool
	// MaxSize bounds Markdown, in bytes. It is at least MinSize.
	MaxSize int
	// CommentID sets a Markdown report apart from others on one pull request.
	CommentID string
}

// shown returns the report as it is written for people: brief, unless All is set.
func (o Options) shown(r *diff.Report) *diff.Report {
	if o.All {
		return r
	}
	return r.Brief()
}

// top returns the rows at the top of a report. own quotes platen's own text, and q all other text.
func (o Options) top(whole, shown *diff.Report, own, q quote) []row {
	rows := headline(whole, o.listLimit(), q)
	if o.All {
		return rows
	}
	return append(rows, overview(shown, own, q)...)
}

// listLimit is how many names a line holds.
func (o Options) listLimit() int {
	if o.All {
		return math.MaxInt
	}
	return 4
}

// escapeLine escapes control characters and line breaks, so that a text can neither
// steer a terminal nor start a line of its own.
func escapeLine(text string) string {
	text = diag.Printable(strings.ToValidUTF8(text, "\uFFFD"))
	if !strings.ContainsAny(text, "\n\u2028\u2029") {
		return text
	}
	return strings.NewReplacer("\n", `\n`, "\u2028", `\u2028`, "\u2029", `\u2029`).Replace(text)
}

// quote is how a format sets off text that is not platen's own.
type quote func(string) string

// enumerate joins up to limit quoted items and counts the rest. With a limit of
// 0, it only counts them.
func enumerate(items []string, separator string, limit int, q quote) string {
	if limit == 0 {
		return diag.Count(len(items), "kind")
	}
	if limit > 1 && len(items)-1 == limit {
		limit++ // "and 1 more" would be no shorter than the item.
	}
	shown := make([]string, min(len(items), limit))
	for i := range shown {
		shown[i] = q(items[i])
	}
	text := strings.Join(shown, separator)
	if len(shown) < len(items) {
		text += fmt.Sprintf(" and %d more", len(items)-len(shown))
	}
	return text
}

// distinct returns the text of each place, without repeats and without "".
func distinct(places []diff.Place, text func(diff.Place) string) []string {
	var texts []string
	seen := map[string]bool{"": true}
	for _, place := range places {
		if t := text(place); !seen[t] {
			texts = append(texts, t)
			seen[t] = true
		}
	}
	return texts
}

// objectNames gives "Kind namespace/name" for each object. It leaves out the
// namespaces if that shortens the list, as it does when each project has the same
// object in its own namespace. They stay if an instance needs them to tell objects apart.
func objectNames(places []diff.Place) []string {
	shortNames := distinct(places, func(p diff.Place) string { return p.Kind + " " + p.Name })
	fullNames := distinct(places, func(p diff.Place) string {
		return p.Kind + " " + strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")
	})
	if len(shortNames) < len(fullNames) && !hasNamesakes(places) {
		return shortNames
	}
	return fullNames
}

// withoutRepeatedKinds turns "Role shop/a", "Role shop/b" into "Role shop/a", "b".
func withoutRepeatedKinds(names []string) []string {
	short := slices.Clone(names)
	for i := 1; i < len(names); i++ {
		kindAndNamespace := names[i][:strings.Index(names[i], " ")+1]
		if slash := strings.Index(names[i], "/"); slash >= 0 {
			kindAndNamespace = names[i][:slash+1]
		}
		if strings.HasPrefix(names[i-1], kindAndNamespace) {
			short[i] = strings.TrimPrefix(names[i], kindAndNamespace)
		}
	}
	return short
}

// hasNamesakes reports whether an instance has objects that differ only in their namespace.
func hasNamesakes(places []diff.Place) bool {
	type object struct{ instance, kind, name string }
	namespaces := map[object]string{}
	for _, p := range places {
		key := object{p.Instance, p.Kind, p.Name}
		if other, found := namespaces[key]; found && other != p.Namespace {
			return true
		}
		namespaces[key] = p.Namespace
	}
	return false
}

func instanceNames(places []diff.Place) []string {
	return distinct(places, func(p diff.Place) string { return p.Instance })
}

// braced shortens the addresses of one instance on many clusters to {dev,prod,test}/web.
func braced(addresses []string, limit int) []string {
	const manyClusters = 3
	clusters := map[string][]string{}
	for _, address := range addresses {
		cluster, local, _ := strings.Cut(address, "/")
		clusters[local] = append(clusters[local], cluster)
	}
	var texts []string
	for _, address := range addresses {
		cluster, local, _ := strings.Cut(address, "/")
		switch {
		case len(clusters[local]) < manyClusters:
			texts = append(texts, address)
		case cluster == clusters[local][0]: // The first address stands for all of the instance's clusters.
			texts = append(texts, "{"+enumerate(clusters[local], ",", limit, asItIs)+"}/"+local)
		}
	}
	return texts
}

// subject gives "Deployment shop/web in dev/web, prod/web".
func subject(places []diff.Place, limit int, q quote) string {
	objects := enumerate(withoutRepeatedKinds(objectNames(places)), ", ", limit, q)
	instances := enumerate(braced(instanceNames(places), limit), ", ", limit, q)
	return objects + " in " + instances
}

// riskSubject names a risk's objects. It leaves out none that holds data.
func riskSubject(risk diff.Risk, limit int, q quote) string {
	if risk.HoldsData {
		limit = math.MaxInt
	}
	return subject(risk.Objects, limit, q)
}

// changeTitle names a change's objects and, for a move, where they come from.
func changeTitle(change diff.Change, limit int, q quote) string {
	title := subject(change.Objects, limit, q)
	if change.Action != diff.Moved {
		return title
	}
	origins := distinct(change.Objects, func(p diff.Place) string {
		if p.FromStage == p.Stage {
			return p.FromInstance
		}
		return p.FromInstance + " (" + p.FromStage + " stage)"
	})
	return title + ", from " + enumerate(braced(origins, limit), ", ", limit, q)
}

func riskText(risk diff.Risk, limit int, q quote) string {
	return strings.TrimSpace(risk.Message + " " + enumerate(risk.Details, "; ", limit, q))
}

// hintAfter returns the hint to write after risks[i]. Neighbours with the same
// hint share it, so only the last of them gets it.
func hintAfter(risks []diff.Risk, i int) string {
	if i+1 < len(risks) && risks[i+1].Hint == risks[i].Hint {
		return ""
	}
	return risks[i].Hint
}

func asItIs(text string) string { return text }

// noteText quotes platen's own message with own, and the detail with q.
func noteText(note diff.Note, own, q quote) string {
	if note.Detail == "" {
		return own(note.Message)
	}
	return own(note.Message) + ": " + q(note.Detail)
}

// sideName gives "origin/main (f237cad)". A side that is named by its commit gets no brackets.
func sideName(side diff.Side, q quote) string {
	short := side.Commit[:min(len(side.Commit), 7)]
	if short == "" || strings.HasPrefix(side.Commit, side.Name) {
		return q(strings.Replace(side.Name, side.Commit, short, 1))
	}
	return q(side.Name) + " (" + short + ")"
}

// sides gives "base → head".
func sides(r *diff.Report, q quote) string {
	return sideName(r.Base, q) + " → " + sideName(r.Head, q)
}

// tally gives "2 objects added, 1 changed, 30 unchanged".
func tally(r *diff.Report) string {
	if !r.HasChanges() {
		return "no differences in " + diag.Count(r.Summary.Unchanged, "object")
	}
	return countsText(r.Summary.Counts, r.Summary.Unchanged)
}

func countsText(s diff.Counts, unchanged int) string {
	counts := []struct {
		n    int
		word string
	}{
		{s.Added, "added"}, {s.Changed, "changed"}, {s.Moved, "moved"}, {s.Removed, "removed"}, {unchanged, "unchanged"},
	}
	var parts []string
	for _, count := range counts {
		if count.n == 0 {
			continue
		}
		if len(parts) == 0 {
			parts = append(parts, diag.Count(count.n, "object")+" "+count.word)
		} else {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.word))
		}
	}
	return strings.Join(parts, ", ")
}

func foldText(fold diff.Fold, limit int, q quote) string {
	objects := diag.Count(fold.Objects, "object")
	switch fold.Kind {
	case diff.FoldLabels:
		return diag.Count(fold.Fields, "version label") + " on " + objects + ": " + enumerate(fold.Details, ", ", limit, q)
	case diff.FoldChecksums:
		return diag.Count(fold.Fields, "checksum annotation") + " on " + objects
	case diff.FoldOrder:
		return diag.Count(fold.Fields, "list") + " in " + objects + " reordered, where order means nothing"
	case diff.FoldSOPS:
		return diag.Count(fold.Fields, "field") + " of SOPS' own in " + objects
	case diff.FoldSchemas:
		return diag.Count(fold.Fields, "field") + " in the schemas of " + diag.Count(fold.Objects, "CRD")
	case diff.FoldRemoved:
		return diag.Count(fold.Fields, "field") + " of " + diag.Count(fold.Objects, "removed object")
	}
	return diag.Count(fold.Fields, "field") + " in " + objects
}

// fieldLines returns a field's lines, whichever way it holds its values.
func fieldLines(field diff.Field) []diff.Line {
	lines := slices.Clip(field.Lines)
	values := []diff.Line{
		{Op: diff.Minus, Text: field.Before},
		{Op: diff.Plus, Text: field.After},
		{Op: diff.Remark, Text: field.Summary},
	}
	for _, line := range values {
		if line.Text != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func fieldTitle(field diff.Field) string {
	if field.Action == diff.Reordered {
		return field.Path + " (order)"
	}
	return field.Path + timesText(field)
}

// timesText counts the other places at which a field's change repeats.
func timesText(field diff.Field) string {
	if field.Times == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more like it)", field.Times-1)
}

// inlineLine returns a small addition or removal as one line, with its path.
func inlineLine(field diff.Field, opts Options) (diff.Line, bool) {
	op := diff.Plus
	if field.Action == diff.Removed {
		op = diff.Minus
	}
	line := diff.Line{Op: op, Text: field.Path + ": " + field.Inline + timesText(field)}
	return line, field.Inline != "" && !opts.All
}

func kindNames(kinds []diff.RiskKind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return names
}
