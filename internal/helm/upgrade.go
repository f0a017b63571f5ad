package helm

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/helm/engine"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
)

// Helm renders a chart as an install once, and as an upgrade ever after. platen
// has no history, so it renders every version in the same way. This file finds
// the charts for which that matters.

// operation is what .Release tells templates about the release's history.
type operation struct {
	isUpgrade bool
	revision  int
	// isTrial is set for a render that is only compared with the real one.
	isTrial bool
}

func operationOf(as spec.RenderAs) operation {
	if as == spec.AsUpgrade {
		return operation{isUpgrade: true, revision: 2}
	}
	return operation{revision: 1}
}

// historyUse says which of those fields a chart or its values may read.
type historyUse struct{ operation, revision bool }

func (u *historyUse) scan(text []byte) {
	u.operation = u.operation || bytes.Contains(text, []byte("IsUpgrade")) || bytes.Contains(text, []byte("IsInstall"))
	u.revision = u.revision || bytes.Contains(text, []byte(".Revision"))
}

// historyUseOf searches values and other files too, because tpl can run them.
func historyUseOf(root *chartNode) historyUse {
	var use historyUse
	for _, node := range append(root.descendants(), root) {
		for _, file := range node.loaded.Files {
			if !isNotes(file.Name) && path.Ext(file.Name) != ".md" {
				use.scan(file.Data)
			}
		}
	}
	return use
}

// dropNotes keeps a trial from failing over notes, which often ask for the live passwords on an upgrade.
func dropNotes(top *engine.Enabled) {
	eachChart(top, func(c *engine.Enabled) {
		c.Templates = slices.DeleteFunc(slices.Clone(c.Templates), func(file *engine.File) bool { return isNotes(file.Name) })
	})
}

// addUpgrade finds out what the release's next upgrade would render.
func (rel *release) addUpgrade(output *Output) {
	use := rel.chart.historyUse()
	manifest.Walk(rel.values.merged, func(_ manifest.Path, value any) {
		if text, ok := value.(string); ok {
			use.scan([]byte(text))
		}
	})
	isUndecided := rel.RenderAs == ""
	// The revision stays the same at first. Many charts only copy it into an
	// annotation, and that is no difference to warn of.
	upgraded := output.Objects
	if use.operation && !rel.operation.isUpgrade && (isUndecided || use.revision) {
		objects, ok := rel.tryUpgrade(rel.operation.revision)
		if !ok {
			return
		}
		upgraded = objects
	}
	if use.revision {
		upgraded = rel.followRevision(output, upgraded)
	}
	if isUndecided && (use.operation || use.revision) && len(upgradeChanges(output.Objects, upgraded)) > 0 {
		// A rendering with no objects must not be nil, which means no difference.
		output.Upgrade = append([]*manifest.Object{}, upgraded...)
	}
}

// followRevision returns upgraded with the objects that the next revision adds,
// and without those that it drops. It marks the output's Jobs that it renames.
func (rel *release) followRevision(output *Output, upgraded []*manifest.Object) []*manifest.Object {
	next, ok := rel.tryUpgrade(rel.operation.revision + 1)
	if !ok {
		return upgraded
	}
	// A name that holds the revision's number is the surest sign of a renamed object, so those pair first.
	changes, before, after := comparePairs(upgraded, next, idWithoutDigits)
	changes = append(changes, compare(before, after)...)
	followed := slices.Clone(upgraded)
	for _, c := range changes {
		comesOrGoes := len(c.fields) == 0
		i := slices.Index(followed, c.object)
		switch {
		case comesOrGoes && i < 0:
			followed = append(followed, c.object)
		case comesOrGoes:
			followed = slices.Delete(followed, i, i+1)
		case workload.IsJob(c.object) && slices.ContainsFunc(c.fields, isName):
			markNamedByRevision(output.Objects, c.object.ID())
		}
	}
	return followed
}

func idWithoutDigits(o *manifest.Object) manifest.ID {
	id := o.ID()
	id.Name = strings.Join(strings.FieldsFunc(id.Name, unicode.IsDigit), "")
	return id
}

func isName(field manifest.Path) bool { return slices.Equal(field, manifest.Keys("metadata", "name")) }

func markNamedByRevision(objects []*manifest.Object, job manifest.ID) {
	for i, o := range objects {
		if o.ID() == job {
			marked := *o
			marked.IsNamedByRevision = true
			objects[i] = &marked
		}
	}
}

// tryUpgrade renders the release as an upgrade, and reports whether that works.
//
// Many charts fail on an upgrade if lookup does not find the live password. That
// must not hide their other differences, so a second attempt goes on past fail.
func (rel *release) tryUpgrade(revision int) ([]*manifest.Object, bool) {
	trial := *rel
	trial.operation = operation{isUpgrade: true, revision: revision, isTrial: true}
	run, err := trial.rerender(rel.values.merged, nil)
	if err != nil && run != nil {
		run, err = trial.attempt(trial.restart(run, mode{probe: rel.chart.lenientProbe()}))
	}
	if err != nil {
		return nil, false
	}
	objects, problems := trial.objects(run)
	return objects, !problems.HasErrors()
}

// ignoreFail is the edit of the probe under which fail prints nothing and returns.
func ignoreFail(e *editor, a action) {
	for _, t := range a {
		if t.kind == tokenWord && t.text == "fail" {
			e.edits = append(e.edits, edit{offset: t.start, length: len(t.text), text: `printf "%.0s"`})
		}
	}
}

// upgradeChanges compares two renderings without their install hooks. Helm has no
// use for such a hook on an upgrade, whatever it looks like then.
func upgradeChanges(before, after []*manifest.Object) []change {
	isInstallHook := func(o *manifest.Object) bool { return o.Hook != nil && !o.Hook.PreUpgrade && !o.Hook.PostUpgrade }
	return compare(slices.DeleteFunc(slices.Clone(before), isInstallHook), slices.DeleteFunc(slices.Clone(after), isInstallHook))
}

// CheckUpgrade warns of the objects that Helm would render differently on an
// upgrade. installed and upgraded are an instance's objects, made from the
// Objects and from the Upgrade of its outputs.
func CheckUpgrade(installed, upgraded []*manifest.Object) diag.List {
	var problems diag.List
	for _, c := range upgradeChanges(installed, upgraded) {
		o := c.object
		var problem diag.Problem
		switch {
		case len(c.fields) > 0:
			fields := make([]string, len(c.fields))
			for i, field := range c.fields {
				fields[i] = cmp.Or(field.String(), "the set of fields")
			}
			problem = o.Warnf(code.UpgradeDiffers, c.fields[0], "%s: on an upgrade Helm would change %s", o, diag.Enumerate(fields, 3))
		case !slices.Contains(installed, o):
			problem = o.Warnf(code.UpgradeDiffers, nil, "%s is left out, because the chart renders it only on an upgrade", o)
		case strings.EqualFold(o.Annotation("helm.sh/resource-policy"), "keep"):
			// An upgrade leaves this object in the cluster, just as platen does.
			continue
		default:
			problem = o.Warnf(code.UpgradeDiffers, nil, "%s stays, although the chart renders it only on an install", o)
		}
		problems.Add(problem.WithHint(`platen renders every version in one way; choose it on the release, with renderAs: "upgrade" or "install"`))
	}
	return problems
}
