package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// maxLocated bounds the problems of one instance that get a line, because
// finding a line can mean parsing a large file again.
const maxLocated = 100

// report collects what is wrong while it moves through objects and their fields.
type report struct {
	cluster *spec.Cluster
	minor   int
	// soundCRDs is the Checker's, or nil.
	soundCRDs *manifest.CRDMemo[bool]

	object *manifest.Object
	// title is how messages name the object, if not as Kind/name.
	title string
	// path leads to the value being checked, and owners are the structs on the way.
	path   manifest.Path
	owners []owner
	// inStatus is set below a status, which the server ignores when applying.
	inStatus bool

	// sequence counts the objects so far, to keep findings in the order of their objects.
	sequence int
	findings []*finding
	// general are the problems that are about no single object.
	general diag.List
	// unknown are the kinds without a CRD that have had their warning.
	unknown []manifest.GroupKind
}

// owner is a struct that encloses the current value, and the length of its path.
type owner struct {
	*kube.Type
	depth int
}

// finding is a problem whose line has not been looked up yet.
type finding struct {
	problem  diag.Problem
	object   *manifest.Object
	sequence int
	path     manifest.Path
}

func newReport(cluster *spec.Cluster) *report {
	return &report{cluster: cluster, minor: cluster.KubeVersion.Minor}
}

// begin makes o the current object.
func (r *report) begin(o *manifest.Object, title string) {
	r.object = o
	r.title = title
	r.sequence++
}

func (r *report) push(key string) { r.path = append(r.path, manifest.Segment{Key: key}) }
func (r *report) pushIndex(i int) { r.path = append(r.path, manifest.Segment{Index: i, IsIndex: true}) }
func (r *report) pop()            { r.path = r.path[:len(r.path)-1] }

// at returns the path of a field below the current value.
func (r *report) at(keys ...string) manifest.Path {
	return slices.Concat(r.path, manifest.Keys(keys...))
}

// errorf records an error in the current object, caused by the field at path.
func (r *report) errorf(c code.Code, path manifest.Path, format string, args ...any) *finding {
	message := cmp.Or(r.title, r.object.String()) + ": " + fmt.Sprintf(format, args...)
	f := &finding{
		problem:  diag.Problem{Severity: diag.Error, Code: c, Subject: r.object.ID().Subject(), Message: message},
		object:   r.object,
		sequence: r.sequence,
		path:     path,
	}
	r.findings = append(r.findings, f)
	return f
}

// warnf is like errorf, for a warning.
func (r *report) warnf(c code.Code, path manifest.Path, format string, args ...any) *finding {
	f := r.errorf(c, path, format, args...)
	f.problem.Severity = diag.Warning
	return f
}

// invalid records an error whose message starts with the field's path.
func (r *report) invalid(path manifest.Path, format string, args ...any) *finding {
	return r.errorf(code.InvalidField, path, "%s %s", path, fmt.Sprintf(format, args...))
}

func (f *finding) hint(format string, args ...any) *finding {
	f.problem.Hint = fmt.Sprintf(format, args...)
	return f
}

// warnIf turns the finding into a warning if platen cannot be sure of the mistake.
func (f *finding) warnIf(doubtful bool) {
	if doubtful {
		f.problem.Severity = diag.Warning
	}
}

// problems returns the findings with their lines looked up. It sorts them first,
// because the checks visit the keys of maps in random order.
func (r *report) problems() diag.List {
	slices.SortFunc(r.findings, func(a, b *finding) int {
		return cmp.Or(
			cmp.Compare(a.problem.Severity, b.problem.Severity),
			cmp.Compare(a.sequence, b.sequence),
			cmp.Compare(a.problem.Message, b.problem.Message),
		)
	})
	problems := r.general
	for i, f := range r.findings {
		switch {
		case i < maxLocated:
			f.problem.Position = f.object.Locate(f.path)
		case f.problem.Severity == diag.Error:
			f.problem.Position = f.object.Locate(f.path)
			f.problem.Message = fmt.Sprintf("%d more problems in this instance are not shown", len(r.findings)-i)
			return append(problems, f.problem.WithHint("correct the others and render again"))
		default:
			// Warnings cannot be summed up, because accept may silence some and not others.
			f.problem.Position = diag.Position{File: f.object.Source}
		}
		problems.Add(f.problem)
	}
	return problems
}

// oneOf gives "a, b or c".
func oneOf(choices []string) string {
	const limit = 12
	if len(choices) < 2 || len(choices) > limit {
		return diag.Enumerate(choices, limit)
	}
	return strings.Join(choices[:len(choices)-1], ", ") + " or " + choices[len(choices)-1]
}
