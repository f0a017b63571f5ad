package adopt

import (
	"bytes"
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// fitter changes what the next attempt writes.
type fitter struct {
	origin     plan.Origin
	exceptions *exceptions
}

// finding is a problem of one unit.
type finding struct {
	diag.Problem
	unit *plan.Unit
}

// improve reports whether it has found something to change. It takes one kind of change at a
// time, the most basic first, because each may settle problems of the later kinds.
func (f *fitter) improve(a *attempt) bool {
	findings := a.findings()
	for _, step := range []func(*attempt, []finding) bool{f.describe, f.retreat, f.accept} {
		if step(a, findings) {
			return true
		}
	}
	return false
}

func (a *attempt) findings() []finding {
	var findings []finding
	for _, problem := range a.problems.WithoutNotes() {
		for _, unit := range a.plan.Units {
			if slices.Contains(problem.Addresses, a.written.cluster+"/"+unit.Name) {
				findings = append(findings, finding{Problem: problem, unit: unit})
			}
		}
	}
	return findings
}

// describe adds the settings that tell platen more about the cluster or a chart, and those that let an error pass.
func (f *fitter) describe(a *attempt, findings []finding) (changed bool) {
	for _, found := range findings {
		if setting, ok := settingFor(a, found); ok && f.exceptions.add(found, setting) {
			changed = true
		}
		if found.Code == code.DuplicateObject && f.excludeCopies(a, found) {
			changed = true
		}
	}
	return changed
}

// excludeCopies leaves each CRD and Namespace out of a release that another unit renders just the
// same. Helm lets two releases of a chart share its crds/ folder, but an object has one instance.
func (f *fitter) excludeCopies(a *attempt, found finding) (changed bool) {
	if found.unit.Release == nil {
		return false
	}
	for _, o := range found.unit.Release.Installed {
		copied := setting{field: exclude, object: o.ID()}
		rendersIt := func(other *plan.Unit) bool {
			isSame := func(theirs *manifest.Object) bool { return manifest.Equal(theirs.Fields, o.Fields) }
			return other != found.unit && !f.exceptions.has(other.Key, copied) && slices.ContainsFunc(other.Objects(), isSame)
		}
		if (o.IsCRD() || o.IsNamespace()) && slices.ContainsFunc(a.plan.Units, rendersIt) {
			found.Message = "Another instance renders the same " + o.String() + "."
			changed = f.exceptions.add(found, copied) || changed
		}
	}
	return changed
}

// settingFor returns the narrowest setting that settles a problem, other than an entry under accept.
func settingFor(a *attempt, found finding) (setting, bool) {
	subject := manifest.IDOf(found.Subject)
	hasSubject := subject.Name != ""
	release := found.unit.Release
	switch found.Code {
	case code.DeniedAPI:
		return setting{field: apiVersions, entry: found.Entry}, true
	case code.NoCRD:
		return setting{field: scopes, object: manifest.ID{GroupKind: subject.GroupKind}, entry: scopeOf(a.plan, subject.GroupKind)}, hasSubject
	case code.UnknownValue, code.ValueShape:
		return setting{field: uncheckedValues, entry: found.Entry}, found.Entry != ""
	case code.ValuesSchema:
		return setting{field: skipSchema}, true
	case code.ChartLookup:
		return setting{field: allowLookup}, true
	case code.UpgradeDiffers:
		if release.Upgraded == nil {
			return setting{field: renderAs, entry: "install"}, true
		}
		return setting{field: renderAs, entry: "upgrade"}, true
	case code.PlainSecret:
		return setting{field: allowSecrets, entry: subject.Name}, hasSubject && holdsNoSecret(release, subject)
	case code.InvalidField, code.UnknownField:
		return setting{field: unchecked, object: subject}, hasSubject && found.Severity == diag.Error
	}
	return setting{}, false
}

// scopeOf tells the scope of a custom kind from how its objects are written. Flux refuses a
// namespaced object without a namespace. The other mistake is harmless: the server ignores a namespace.
func scopeOf(p *plan.Plan, kind manifest.GroupKind) string {
	lacksNamespace := func(o *manifest.Object) bool { return o.GroupKind() == kind && o.Namespace() == "" }
	for _, unit := range p.Units {
		if unit.Plain != nil && slices.ContainsFunc(unit.Plain.Objects, lacksNamespace) {
			return "Cluster"
		}
	}
	return "Namespaced"
}

// holdsNoSecret reports whether id is a Secret of the release's chart that holds only configuration, as
// many do. It must show no value of the user's whose own key, or whose key in the Secret, suggests a secret.
func holdsNoSecret(release *plan.Release, id manifest.ID) bool {
	if release == nil || bytes.Contains(manifest.AppendYAML(nil, release.LastStep), []byte("Secret")) {
		return false
	}
	i := slices.IndexFunc(release.Installed, func(o *manifest.Object) bool { return o.IsSecret() && o.Name() == id.Name })
	if i < 0 {
		return false
	}
	holdsSecret := false
	for key, contents := range plan.SecretValues(release.Installed[i]) {
		plan.Scalars(release.Values.Whole, func(_ manifest.Path, text string, isSuspect bool) {
			if (isSuspect || manifest.Keys(key).MayHoldSecret()) && plan.Shows(contents, text) {
				holdsSecret = true
			}
		})
	}
	return !holdsSecret
}

// retreat gives up the present form of each unit that fails, or renders other objects than it must.
func (f *fitter) retreat(a *attempt, findings []finding) (changed bool) {
	for _, unit := range a.plan.Units {
		reason := ""
		for _, found := range slices.Backward(findings) {
			if found.unit == unit && (found.Severity == diag.Error || isCausedByForm(found)) {
				reason = plan.Reason(diag.List{found.Problem})
			}
		}
		// After an error elsewhere, an instance may lack a CRD that it needs.
		if !a.problems.HasErrors() && reason == "" {
			reason = a.proof.faults[unit.Name]
		}
		if reason != "" {
			f.origin.Retreat(unit, reason)
			f.exceptions.forget(unit)
			changed = true
		}
	}
	return changed
}

// isCausedByForm reports whether a warning goes away if the unit is written in another way.
func isCausedByForm(found finding) bool {
	isShared := found.unit.Release != nil && found.unit.Plain != nil
	switch found.Code {
	case code.HookPrerequisite, code.LaterPrerequisite:
		return isShared
	case code.EmptyFile, code.UnmatchedTarget:
		return true
	}
	return false
}

// accept adds an entry under accept for each warning that is left.
func (f *fitter) accept(_ *attempt, findings []finding) (changed bool) {
	for _, found := range findings {
		entry := setting{field: accept, entry: string(found.Code), object: manifest.IDOf(found.Subject)}
		if found.Severity == diag.Warning && found.Code.IsAcceptable() && f.exceptions.add(found, entry) {
			changed = true
		}
	}
	return changed
}
