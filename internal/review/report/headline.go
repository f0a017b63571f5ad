package report

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/review/diff"
)

// row is one line at the top of a report. Label and Text are quoted already.
type row struct {
	Label, Text string
	// Severity colours the label. It is empty for a row that is no risk.
	Severity diff.Severity
}

// Up to maxCauses causes get a row. Of more, only the first fewCauses do, since a
// long list of them would push the risks out of sight.
const (
	maxCauses = 5
	fewCauses = 2
)

// headline returns the rows that say where the change lands, and why. It needs the
// whole report, since a brief one leaves out entries.
func headline(r *diff.Report, limit int, q quote) []row {
	var rows []row
	if r.HasChanges() {
		text := clustersText(r, q) + " · " + verdict(r)
		if folded := r.OnlyFolded(); folded > 0 {
			text += " · only folded fields change in " + diag.Count(folded, "object")
		}
		rows = append(rows, row{Label: "clusters", Text: text})
	}
	causes := causeRows(r.Causes, limit, q)
	if len(causes) > max(maxCauses, limit) {
		rest := row{Label: "and", Text: diag.Count(len(causes)-fewCauses, "more cause")}
		causes = append(causes[:fewCauses], rest)
	}
	rows = append(rows, causes...)
	return append(rows, heldRows(r.Held, limit, q)...)
}

// clustersText gives "dev, prod (2 of 5)".
func clustersText(r *diff.Report, q quote) string {
	const manyClusters = 12
	clusters := touchedClusters(r)
	text := enumerate(clusters, ", ", manyClusters, q)
	if r.Clusters > len(clusters) {
		text += fmt.Sprintf(" (%d of %d)", len(clusters), r.Clusters)
	}
	return text
}

func touchedClusters(r *diff.Report) []string {
	var clusters []string
	for _, instance := range r.Instances {
		cluster, _, _ := strings.Cut(instance.Address, "/")
		clusters = append(clusters, cluster)
	}
	return slices.Compact(clusters)
}

// verdict gives "no danger", or "2 dangers, 1 warning".
func verdict(r *diff.Report) string {
	counts := map[diff.Severity]int{}
	for _, risk := range r.Risks {
		counts[risk.Severity]++
	}
	text := "no danger"
	if counts[diff.Danger] > 0 {
		text = diag.Count(counts[diff.Danger], "danger")
	}
	if counts[diff.Warning] > 0 {
		text += ", " + diag.Count(counts[diff.Warning], "warning")
	}
	return text
}

// causeRows gives a row to each chart. Other causes share a row if they have the
// same kind and the same instances.
func causeRows(causes []diff.Cause, limit int, q quote) []row {
	type group struct {
		diff.Cause
		texts []string
	}
	var groups []*group
	byKey := map[string]*group{}
	for _, cause := range causes {
		key := string(cause.Kind) + " " + strings.Join(cause.Instances, " ")
		if cause.Kind == diff.CauseChart || cause.Kind == diff.CauseSource || byKey[key] == nil {
			byKey[key] = &group{Cause: cause}
			groups = append(groups, byKey[key])
		}
		byKey[key].texts = append(byKey[key].texts, causeText(cause, q))
	}
	rows := make([]row, len(groups))
	for i, g := range groups {
		where := enumerate(braced(g.Instances, limit), ", ", limit, q)
		rows[i] = row{Label: string(g.Kind), Text: enumerate(g.texts, ", ", limit, asItIs) + " in " + where}
	}
	return rows
}

// causeText gives "web 1.2.3 → 2.0.0 (major; app v1 → v2)", or "config.replicas: 2 → 3".
func causeText(cause diff.Cause, q quote) string {
	switch {
	case cause.HasVersions():
		var remarks []string
		if cause.IsMajor {
			remarks = append(remarks, "major")
		}
		if cause.AppAfter != "" && cause.Kind == diff.CauseChart {
			remarks = append(remarks, "app "+q(cause.AppBefore+" → "+cause.AppAfter))
		}
		return q(cause.Name+" "+cause.Before+" → "+cause.After) + inBrackets(remarks...)
	case cause.Before != "" && cause.After != "":
		return q(cause.Name + ": " + cause.Before + " → " + cause.After)
	case cause.After != "":
		return q(cause.Name+": "+cause.After) + inBrackets(string(cause.Action))
	case cause.Action == diff.Changed:
		return q(cause.Name)
	}
	return q(cause.Name) + inBrackets(string(cause.Action))
}

func inBrackets(remarks ...string) string {
	if len(remarks) == 0 {
		return ""
	}
	return " (" + strings.Join(remarks, "; ") + ")"
}

// heldRows gives one row to the frozen instances that hold back the same.
func heldRows(held []diff.Hold, limit int, q quote) []row {
	var texts []string
	instances := map[string][]string{}
	for _, hold := range held {
		text := heldText(hold, q)
		if instances[text] == nil {
			texts = append(texts, text)
		}
		instances[text] = append(instances[text], hold.Instance)
	}
	var rows []row
	for i, text := range texts {
		if i == limit {
			return append(rows, row{Label: "frozen", Text: "and " + diag.Count(len(texts)-i, "more group") + " of instances"})
		}
		rows = append(rows, row{Label: "frozen", Text: enumerate(braced(instances[text], limit), ", ", limit, q) + ": " + text})
	}
	return rows
}

func heldText(hold diff.Hold, q quote) string {
	if hold.Fails {
		return "its files stay, and its sources no longer render"
	}
	text := "held back: " + countsText(hold.Counts, 0)
	for _, cause := range hold.Causes {
		if cause.Kind == diff.CauseChart || cause.Kind == diff.CauseSource {
			text += ", with " + causeText(cause, q)
		}
	}
	return text
}
