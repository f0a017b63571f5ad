package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// minRepeats is how often a change must repeat to become one line with a count.
const minRepeats = 4

// Brief returns the report as people read it: a change that repeats is one line
// with a count, and long lines are cut. Scripts get the report itself, in which
// every field has its own entry and its whole value.
func (r *Report) Brief() *Report {
	brief := *r
	brief.Changes = nil
	changes := joinRepeats(r.Changes)
	for _, change := range changes {
		change.Fields = briefFields(change)
		if len(changes) > manyChanges {
			change.Fields = withoutDetails(change)
		}
		// An entry without fields says only what its risks say, unless it adds, moves or removes.
		isToldByRisks := change.Action == Changed || (change.Action == Replaced && len(change.Risks) > 0)
		if len(change.Fields) > 0 || !isToldByRisks {
			brief.Changes = append(brief.Changes, change)
		}
	}
	return &brief
}

// manyChanges is the number of entries beyond which a report leaves out details.
const manyChanges = 20

// withoutDetails drops the images that the risks name already. Of a CRD's schema,
// it names only the properties that go, and counts the rest. A text keeps less context.
func withoutDetails(change Change) []Field {
	var fields []Field
	for _, field := range change.Fields {
		if field.isNewImage() && slices.Contains(change.Risks, RiskImage) {
			continue
		}
		field.Summary = cmp.Or(field.shortSummary, field.Summary)
		field.Lines = withoutOuterContext(field.Lines)
		fields = append(fields, field)
	}
	return fields
}

// withoutOuterContext keeps one line before a text's first change, and one after its last.
func withoutOuterContext(lines []Line) []Line {
	isOuter := func(line Line) bool {
		return line.Op == Context || strings.HasSuffix(line.Text, unchangedLines) && line.Op == Remark
	}
	for len(lines) > 1 && isOuter(lines[0]) && isOuter(lines[1]) {
		lines = lines[1:]
	}
	for len(lines) > 1 && isOuter(lines[len(lines)-1]) && isOuter(lines[len(lines)-2]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// isNewImage reports whether the field replaces an image within an object's spec.
func (f Field) isNewImage() bool {
	return f.at.isBelow("spec") && f.at.fromEnd(0) == "image" && f.Before != "" && f.After != ""
}

func briefFields(change Change) []Field {
	fields := []Field{}
	previous := "" // the changed lines of the field before
	for _, field := range change.Fields {
		if change.Action == Replaced && field.Path == "metadata.name" {
			continue // The entry's title has the new name, which differs only in a hash.
		}
		changed := field.changedLines()
		if changed == previous && len(field.Lines) > minRepeats {
			field.Lines = []Line{{Remark, "the same change as above"}}
		}
		previous = changed
		fields = append(fields, field.withoutRepeatedLines().withLessContext().cut())
	}
	return fields
}

// changedLines returns a field's removed and added lines as one text.
func (f Field) changedLines() string {
	var text strings.Builder
	for _, line := range f.Lines {
		if isMinusOrPlus(line) {
			text.WriteString(string(line.Op) + line.Text + "\n")
		}
	}
	return text.String()
}

// repeatKey is equal for one-line changes of like-named fields on the same clusters.
type repeatKey struct {
	clusters, name, before, after, inline string
	action                                Action
}

// repeatKeyOf returns false for a field that cannot count as a repeat.
func repeatKeyOf(clusters string, field Field) (repeatKey, bool) {
	isOneLine := field.Inline != "" || (field.Before != "" && field.After != "")
	isMasked := strings.Contains(field.Before+field.After+field.Inline, Masked) // Masked values may differ.
	key := repeatKey{clusters: clusters, name: field.at.fromEnd(0), before: field.Before, after: field.After, inline: field.Inline, action: field.Action}
	if field.addsRuleAnnotation() {
		key.inline = ""
	}
	return key, isOneLine && !isMasked && len(field.at) > 0
}

// addsRuleAnnotation reports whether the field gives an alerting rule a new
// annotation. That is text for people, so many of one key count as a repeat,
// although each has its own value.
func (f Field) addsRuleAnnotation() bool {
	return f.Action == Added && f.at.fromEnd(1) == "annotations" && strings.HasPrefix(f.at.fromEnd(2), "alert=")
}

// joinRepeats moves each change that repeats into an entry of its own.
func joinRepeats(changes []Change) []Change {
	clusters := make([]string, len(changes))
	uses := map[repeatKey]int{}
	for i, change := range changes {
		clusters[i] = strings.Join(ClustersOf(change.Objects), ",")
		for _, field := range change.Fields {
			if key, ok := repeatKeyOf(clusters[i], field); ok {
				uses[key]++
			}
		}
	}
	var joined []Change
	entryOf := map[repeatKey]int{}
	for i, change := range changes {
		var own []Field
		for _, field := range change.Fields {
			key, ok := repeatKeyOf(clusters[i], field)
			if !ok || uses[key] < minRepeats {
				own = append(own, field)
				continue
			}
			if _, exists := entryOf[key]; !exists {
				entryOf[key] = len(joined)
				joined = append(joined, Change{Action: Changed, Fields: []Field{field}})
			}
			joined[entryOf[key]].addRepeat(change)
		}
		if len(own) > 0 || change.Action != Changed {
			change.Fields = own
			joined = append(joined, change)
		}
	}
	return joinSameObjects(joined)
}

// joinSameObjects joins neighbouring entries of repeats that concern the same objects.
func joinSameObjects(changes []Change) []Change {
	isRepeat := func(c Change) bool { return len(c.Fields) > 0 && c.Fields[0].Times > 0 }
	var joined []Change
	for _, change := range changes {
		if isRepeat(change) {
			change.Objects = distinctPlaces(change.Objects)
			last := len(joined) - 1
			if last >= 0 && isRepeat(joined[last]) && slices.Equal(joined[last].Objects, change.Objects) {
				joined[last].Fields = append(joined[last].Fields, change.Fields...)
				continue
			}
		}
		joined = append(joined, change)
	}
	return joined
}

// addRepeat counts one more occurrence of the entry's field, in the objects of another entry.
func (c *Change) addRepeat(other Change) {
	c.Objects = append(c.Objects, other.Objects...)
	c.Risks = sortedKinds(append(c.Risks, other.Risks...))
	c.Fields[0].Times += max(1, len(other.Objects)/len(ClustersOf(other.Objects)))
}

func distinctPlaces(places []Place) []Place {
	seen := map[Place]bool{}
	var distinct []Place
	for _, place := range places {
		if !seen[place] {
			distinct = append(distinct, place)
		}
		seen[place] = true
	}
	return distinct
}

// ClustersOf returns the sorted clusters of the places.
func ClustersOf(places []Place) []string {
	clusters := make([]string, len(places))
	for i, place := range places {
		clusters[i] = place.Cluster
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}

// withoutRepeatedLines sums up a text in which many lines change in the same way,
// as when each holds a version.
func (f Field) withoutRepeatedLines() Field {
	var before, after []string
	for _, line := range f.Lines {
		switch line.Op {
		case Minus:
			before = append(before, line.Text)
		case Plus:
			after = append(after, line.Text)
		case Remark:
			if !strings.HasSuffix(line.Text, unchangedLines) {
				return f
			}
		}
	}
	if len(before) < minRepeats || len(before) != len(after) || !replacesInPlace(f.Lines) {
		return f
	}
	replacement := onlyReplacement(before[0], after[0])
	for i := range before {
		if replacement == "" || onlyReplacement(before[i], after[i]) != replacement {
			return f
		}
	}
	f.Summary = fmt.Sprintf("%s in %d lines", replacement, len(before))
	f.Lines = []Line{{Minus, before[0]}, {Plus, after[0]}}
	return f
}

// withLessContext keeps one unchanged line on each side of a change in a list, since
// an argument may belong to its neighbour. An argument such as --port=80 needs none.
func (f Field) withLessContext() Field {
	if !f.isFlatList || f.Action == Reordered {
		return f
	}
	needsContext := func(i int) bool {
		return i >= 0 && i < len(f.Lines) && isMinusOrPlus(f.Lines[i]) && !strings.Contains(f.Lines[i].Text, "=")
	}
	var lines []Line
	hasGap := false
	for i, line := range f.Lines {
		isKept := isMinusOrPlus(line) || (line.Op == Context && (needsContext(i-1) || needsContext(i+1)))
		if !isKept {
			hasGap = len(lines) > 0
			continue
		}
		if hasGap {
			lines = append(lines, Line{Op: Remark})
		}
		hasGap = false
		lines = append(lines, line)
	}
	f.Lines = lines
	return f
}

func isMinusOrPlus(line Line) bool { return line.Op == Minus || line.Op == Plus }

// replacesInPlace reports whether each run of removed lines is followed by as many added ones.
func replacesInPlace(lines []Line) bool {
	unreplaced := 0
	for _, line := range lines {
		switch {
		case line.Op == Minus:
			unreplaced++
		case line.Op == Plus:
			unreplaced--
		case unreplaced != 0:
			return false
		}
	}
	return unreplaced == 0
}

// onlyReplacement returns "old → new" if two lines differ only in that one word
// becomes another. Otherwise it returns "".
func onlyReplacement(before, after string) string {
	oldWords, newWords := words(before), words(after)
	if len(oldWords) != len(newWords) {
		return ""
	}
	found := ""
	for i := range oldWords {
		if oldWords[i] == newWords[i] {
			continue
		}
		replacement := cutEnd(oldWords[i]) + " → " + cutEnd(newWords[i])
		if found != "" && found != replacement {
			return ""
		}
		found = replacement
	}
	return found
}
