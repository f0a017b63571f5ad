package flux

import (
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// Objects refer to a Job in scripts and arguments, which have no fixed form. So
// the search in this file is generous, and platen never rewrites what it finds.

// findReference returns another object of the instance that refers to a Job or a
// Pod by its name, and whether there is one.
func (st *staging) findReference(target Staged) (Staged, bool) {
	for _, s := range st.objects {
		// The second is the copy of a Job that runs on both sides of the release.
		isTarget := s.Object == target.Object || (s.GivenName == target.Name() && s.Kind() == target.Kind())
		if !isTarget && refersTo(s.Object, target.Object) {
			return s, true
		}
	}
	return Staged{}, false
}

func refersTo(o, target *manifest.Object) bool {
	if template, ok := workload.TemplateOf(o); ok {
		return slices.ContainsFunc(template.Containers(), func(c workload.Container) bool { return mentions(containerText(c), target) })
	}
	switch {
	case o.IsCRD():
		return false
	case o.GroupKind() == manifest.GroupKind{Kind: "ConfigMap"}:
		return dataMentions(o, target)
	case o.GroupKind().Group == rbacGroup:
		return slices.Contains(grantedNames(o, strings.ToLower(target.Kind())+"s"), target.Name())
	}
	isFound := false
	manifest.Walk(o.Fields["spec"], func(_ manifest.Path, value any) {
		isFound = isFound || pointsAt(manifest.MapAt(value), target)
	})
	return isFound
}

// awaitedJobs lists the Jobs of later stages that the init containers of an object wait for.
func (st *staging) awaitedJobs(user Staged) []workload.Need {
	template, ok := workload.TemplateOf(user.Object)
	if !ok {
		return nil
	}
	var needs []workload.Need
	for _, container := range template.Containers() {
		if !container.IsInit {
			continue
		}
		text := containerText(container)
		for _, job := range st.objects {
			if job.Stage > user.Stage && workload.IsJob(job.Object) && mentions(text, job.Object) {
				needs = append(needs, workload.Need{ID: job.ID(), Path: container.Path})
			}
		}
		for _, job := range st.awaitedMigrations(user, container) {
			needs = append(needs, workload.Need{ID: job.ID(), Path: container.Path})
		}
	}
	return needs
}

// commandLine returns a container's command and arguments.
func commandLine(c workload.Container) string {
	return strings.Join(slices.Concat(manifest.TextsAt(c.Fields, "command"), manifest.TextsAt(c.Fields, "args")), " ")
}

// containerText returns a container's command line and its variables.
func containerText(c workload.Container) string {
	parts := []string{commandLine(c)}
	for _, variable := range manifest.ListAt(c.Fields, "env") {
		parts = append(parts, manifest.TextAt(variable, "name"), manifest.TextAt(variable, "value"))
	}
	return strings.Join(parts, " ")
}

// dataMentions reports whether one line of a ConfigMap, with its key, mentions the target.
func dataMentions(configMap, target *manifest.Object) bool {
	for key := range manifest.MapAt(configMap.Fields, "data") {
		for line := range strings.Lines(configMap.Text("data", key)) {
			if strings.Contains(line, target.Name()) && mentions(key+" "+line, target) {
				return true
			}
		}
	}
	return false
}

// nameLike matches a whole name, so that "db" is not found in "db-init" or "db.example.com".
var nameLike = regexp.MustCompile(`[A-Za-z0-9]([-.A-Za-z0-9]*[A-Za-z0-9])?`)

// mentions reports whether a text has both the name and the kind of an object.
// The name alone says little, since a chart gives one name to objects of many kinds.
func mentions(text string, target *manifest.Object) bool {
	if !strings.Contains(text, target.Name()) {
		return false
	}
	kind := strings.ToLower(target.Kind())
	hasName, hasKind := false, false
	for _, word := range nameLike.FindAllString(text, -1) {
		if word == target.Name() {
			hasName = true
			continue
		}
		// The kind may be part of a word, as in job-name, jobs.batch and wait-for-job.
		parts := strings.FieldsFunc(strings.ToLower(word), func(r rune) bool { return r == '-' || r == '.' })
		hasKind = hasKind || slices.Contains(parts, kind) || slices.Contains(parts, kind+"s")
	}
	return hasName && hasKind
}

// grantedNames returns the resourceNames of a role's rules for a resource.
func grantedNames(role *manifest.Object, resource string) []string {
	isResource := func(name string) bool { return name == resource || strings.HasPrefix(name, resource+"/") }
	var names []string
	for _, rule := range manifest.ListAt(role.Fields, "rules") {
		if slices.ContainsFunc(manifest.TextsAt(rule, "resources"), isResource) {
			names = append(names, manifest.TextsAt(rule, "resourceNames")...)
		}
	}
	return names
}

// pointsAt reports whether a map is a reference to the target by kind and name, or
// pointsAt its Pods by the label in which Kubernetes puts a Job's name.
func pointsAt(fields map[string]any, target *manifest.Object) bool {
	name := target.Name()
	if fields["kind"] == target.Kind() && fields["name"] == name {
		return true
	}
	return slices.ContainsFunc([]string{"job-name", "batch.kubernetes.io/job-name"}, func(label string) bool {
		return fields[label] == name || (fields["key"] == label && slices.Contains(manifest.TextsAt(fields, "values"), name))
	})
}
