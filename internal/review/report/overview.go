package report

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/review/diff"
)

const (
	// longReport is the number of lines of risks and changes beyond which a report gets an overview.
	longReport = 25
	// fewestChanges is the number of entries below which an overview would only repeat their titles.
	fewestChanges = 3
	// maxOverview is the most rows of an overview, so that it fits a screen with the headline.
	maxOverview = 11
	// maxGraveRows is how many dangers and warnings an overview repeats.
	maxGraveRows = 3
	// maxGists is how many gists a row holds.
	maxGists = 4
)

// overview returns rows that sum up a long report, and none for a short one.
func overview(r *diff.Report, own, q quote) []row {
	if length(r) <= longReport || len(r.Changes) < fewestChanges {
		return nil
	}
	rows := graveRows(r.Risks, own, q)
	rows = appendRow(rows, "image", imagesText(r.Risks, q))
	rows = appendRow(rows, "restart", restartsText(r.Risks, q))
	rows = appendRow(rows, "CRDs", definitionsText(r))
	kinds := kindRows(r.Gists(), q)
	room := max(maxOverview-len(rows), 2)
	if len(kinds) <= room {
		return append(rows, kinds...)
	}
	var rest []string
	for _, kind := range kinds[room-1:] {
		rest = append(rest, kind.Label)
	}
	rows = append(rows, kinds[:room-1]...)
	return appendRow(rows, "also", enumerate(rest, ", ", 8, asItIs))
}

func appendRow(rows []row, label, text string) []row {
	if text == "" {
		return rows
	}
	return append(rows, row{Label: label, Text: text})
}

// length estimates the lines that a report's risks and changes take as text.
func length(r *diff.Report) int {
	lines := len(r.Risks)
	for _, change := range r.Changes {
		lines += 2
		for _, field := range change.Fields {
			lines += 1 + len(field.Lines)
		}
	}
	return lines
}

// graveRows repeats the first dangers and warnings. The risks start with the gravest.
func graveRows(risks []diff.Risk, own, q quote) []row {
	const few = 2
	var rows []row
	for i, risk := range risks {
		if risk.Severity == diff.Notice || i == maxGraveRows {
			break
		}
		clusters := enumerate(diff.ClustersOf(risk.Objects), ", ", maxGists, q)
		objects := distinct(risk.Objects, func(p diff.Place) string { return p.Kind + " " + shortName(p) })
		text := enumerate(objects, ", ", few, q) + " in " + clusters + ": " + riskText(risk, few, q)
		if risk.Severity == diff.Danger && risk.Hint != "" {
			text += "; " + own(risk.Hint)
		}
		rows = append(rows, row{Label: string(risk.Severity), Text: text, Severity: risk.Severity})
	}
	return rows
}

// shortName returns an object's name without its instance's name in front, which
// charts put before nearly every name.
func shortName(place diff.Place) string {
	instance := place.Instance[strings.LastIndex(place.Instance, "/")+1:]
	return strings.TrimPrefix(place.Name, instance+"-")
}

func shortNames(places []diff.Place, limit int, q quote) string {
	return enumerate(distinct(places, shortName), ", ", limit, q)
}

// imagesText gives "redis 7.2.8 → 8.2.3 (major); web v1 → v2". Major steps come first.
func imagesText(risks []diff.Risk, q quote) string {
	const manyImages = 10
	var major, others []string
	for _, risk := range risks {
		if risk.Kind != diff.RiskImage {
			continue
		}
		for _, detail := range risk.Details {
			text, isMajor := shortImage(detail, q)
			switch {
			case slices.Contains(major, text) || slices.Contains(others, text):
			case isMajor:
				major = append(major, text)
			default:
				others = append(others, text)
			}
		}
	}
	return enumerate(append(major, others...), "; ", manyImages, asItIs)
}

// shortImage drops the registry and the path from an image risk's detail, which is
// "IMAGE → TAG", "IMAGE → IMAGE" or an added image.
func shortImage(detail string, q quote) (text string, isMajor bool) {
	split := func(image string) (name, tag string) {
		name, tag, _ = strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		return name, tag
	}
	before, after, isChange := strings.Cut(detail, " → ")
	name, oldTag := split(before)
	if !isChange {
		return q(strings.TrimSpace(name+" "+oldTag)) + inBrackets("new"), false
	}
	if strings.Contains(after, "/") || oldTag == "" {
		return q(detail), false // The repository changes, and that is the news.
	}
	text = q(name + " " + oldTag + " → " + after)
	if diff.IsMajorStep(oldTag, after) {
		return text + inBrackets("major"), true
	}
	return text, false
}

// restartsText gives "server, worker; the Job migrate runs again".
func restartsText(risks []diff.Risk, q quote) string {
	const manyWorkloads = 7
	var workloads, jobs []diff.Place
	for _, risk := range risks {
		for _, place := range risk.Objects {
			switch {
			case risk.Kind != diff.RiskRestart:
			case place.Kind == "Job":
				jobs = append(jobs, place)
			default:
				workloads = append(workloads, place)
			}
		}
	}
	var parts []string
	if len(workloads) > 0 {
		parts = append(parts, shortNames(workloads, manyWorkloads, q))
	}
	if len(jobs) > 0 {
		parts = append(parts, "Jobs that run again: "+shortNames(jobs, maxGists, q))
	}
	return strings.Join(parts, "; ")
}

// definitionsText gives "10 changed, 9 in their schemas; no version goes".
func definitionsText(r *diff.Report) string {
	var changed, inSchema []diff.Place
	for _, change := range r.Changes {
		hasSummary := slices.ContainsFunc(change.Fields, func(f diff.Field) bool { return f.Summary != "" })
		for _, place := range change.Objects {
			if place.Kind != "CustomResourceDefinition" || change.Action != diff.Changed {
				continue
			}
			changed = append(changed, place)
			if hasSummary {
				inSchema = append(inSchema, place)
			}
		}
	}
	if len(changed) == 0 {
		return ""
	}
	name := func(p diff.Place) string { return p.Name }
	text := fmt.Sprintf("%d changed, %d in their schemas", len(distinct(changed, name)), len(distinct(inSchema, name)))
	if slices.ContainsFunc(r.Risks, func(risk diff.Risk) bool { return risk.Kind == diff.RiskCRDVersion }) {
		return text + "; a version goes"
	}
	return text + "; no version goes"
}

// kindRows gives a row to each kind of object. Kinds with more changes come first.
func kindRows(gists []diff.Gist, q quote) []row {
	var kinds []string
	texts := map[string][]string{}
	weights := map[string]int{}
	lastObjects := ""
	for _, gist := range gists {
		if texts[gist.Kind] == nil {
			kinds = append(kinds, gist.Kind)
			lastObjects = ""
		}
		objects, text := gistText(gist, q)
		if objects != lastObjects {
			text = objects + text
		}
		lastObjects = objects
		texts[gist.Kind] = append(texts[gist.Kind], text)
		weights[gist.Kind] += max(1, len(gist.Entries), gist.Times)
	}
	slices.SortStableFunc(kinds, func(a, b string) int { return weights[b] - weights[a] })
	rows := make([]row, len(kinds))
	for i, kind := range kinds {
		rows[i] = row{Label: q(kind), Text: enumerate(texts[kind], "; ", maxGists, asItIs)}
	}
	return rows
}

// gistText gives "web: " and "env gains A, B and 5 more". For whole objects, the
// first is empty and the second is "added web".
func gistText(gist diff.Gist, q quote) (objects, text string) {
	const few = 2
	if gist.Field == "" {
		return "", string(gist.Action) + " " + shortNames(gist.Objects, few, q)
	}
	objects = shortNames(gist.Objects, few, q) + ": "
	if names := distinct(gist.Objects, shortName); len(names) > few {
		objects = diag.Count(len(names), "object") + ": "
	}
	entries := enumerate(gist.Entries, ", ", few, q)
	if len(gist.Entries) <= maxGists {
		entries = enumerate(gist.Entries, ", ", maxGists, q)
	}
	switch {
	case gist.Times > 0:
		return objects, q(strings.TrimSpace(gist.Field+" "+gist.Detail)) + fmt.Sprintf(" (%d times)", gist.Times)
	case gist.Detail != "":
		return objects, q(gist.Field + " " + gist.Detail)
	case gist.Action == diff.Added:
		return objects, entries + " added to " + q(gist.Field)
	case gist.Action == diff.Removed:
		return objects, entries + " removed from " + q(gist.Field)
	case len(gist.Entries) > 0:
		return objects, "new " + q(gist.Field) + " for " + entries
	}
	return objects, "new " + q(gist.Field)
}
