package charts

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/source"
)

// assembly puts one chart and its subcharts together. Its methods return nil
// for a chart that cannot be read, and add the reason to problems.
type assembly struct {
	ctx   context.Context
	store *Store
	files *source.FS
	// folders is where chart folders are read. It is files, or else the git tree that the chart is from.
	folders  *source.FS
	spent    budget
	problems diag.List
	needs    []need
	// keepsPayloads is spec.Chart.KeepsPayloads.
	keepsPayloads bool
	// within holds the charts whose dependencies are being added, outermost first.
	within []string
}

// report records an error or a warning.
func (a *assembly) report(err error) { a.problems.Add(diag.From(err, diag.Position{})...) }

// local reads the chart in the folder or archive at name, and adds the
// dependencies that the chart does not carry.
func (a *assembly) local(name string, depth int) *node {
	info, err := a.folders.Stat(name)
	if err != nil {
		a.report(a.notFound(name, err))
		return nil
	}
	if !info.IsDir() {
		data, err := a.folders.ReadRaw(name)
		if err != nil {
			a.report(err)
			return nil
		}
		chart := a.archive(name, data, depth)
		return a.complete(chart, depth)
	}
	// Chart.yaml is looked for first, so that a wrong path does not cause a large folder to be read.
	if _, err := a.folders.Stat(path.Join(name, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		a.report(diag.Errorf(code.InvalidChart, diag.Position{}, "%s is not a chart: it has no Chart.yaml", name).
			WithHint("name the folder that holds Chart.yaml, or a .tgz file"))
		return nil
	}
	files, err := readFolder(a.folders, name, &a.spent, a.keepsPayloads)
	if err != nil {
		a.report(err)
		return nil
	}
	chart := a.tree(&node{dir: name, label: name}, files, depth)
	return a.complete(chart, depth)
}

// notFound explains a missing chart, and suggests a similar name from the same
// folder. It returns other errors as they are.
func (a *assembly) notFound(name string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var siblings []string
	entries, _ := a.folders.ReadDir(path.Dir(name))
	for _, entry := range entries {
		siblings = append(siblings, entry.Name())
	}
	hint := "the path is relative to the folder of the component or chart that names it"
	if a.folders != a.files {
		hint = "git's path starts at the top of the repository, and a dependency's at the chart that names it"
	}
	return diag.Errorf(code.MissingFile, diag.Position{}, "the chart %s does not exist", name).
		WithHint("%s", diag.Suggest(path.Base(name), siblings, hint))
}

// archive unpacks a chart. label names the chart in messages.
func (a *assembly) archive(label string, data []byte, depth int) *node {
	files, err := unpack(data, &a.spent)
	if err != nil {
		problem := diag.Errorf(code.InvalidChart, diag.Position{}, "cannot unpack %s: %v", label, err)
		if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
			problem = problem.WithHint("it is a Git LFS pointer; run `git lfs pull`")
		}
		a.report(problem)
		return nil
	}
	return a.tree(&node{label: label}, files, depth)
}

// tree fills n from files. Each folder and archive under charts/ becomes a
// subchart, and the other files are n's own.
func (a *assembly) tree(n *node, files []File, depth int) *node {
	if depth > maxDepth {
		a.report(diag.Errorf(code.LimitExceeded, diag.Position{}, "subcharts are nested deeper than the limit of %d", maxDepth))
		return nil
	}
	n.isEditable = n.dir != "" && a.folders == a.files
	var archives []File
	folders := map[string][]File{}
	for _, f := range files {
		rest, inCharts := strings.CutPrefix(f.Name, "charts/")
		entry, inner, inFolder := strings.Cut(rest, "/")
		switch {
		case !inCharts || !isSubchartName(entry):
			n.files = append(n.files, f)
		case inFolder:
			folders[entry] = append(folders[entry], File{Name: inner, Data: f.Data})
		case path.Ext(entry) == ".tgz":
			archives = append(archives, f)
		default:
			a.report(n.problemIn(f.Name, 0, "Helm takes everything in charts/ for a chart, and this is none").
				WithHint("list it in .helmignore, or start its name with _"))
			return nil
		}
	}
	if err := n.readMetadata(); err != nil {
		a.report(err)
		return nil
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		sub := &node{label: n.label + "/charts/" + folder, folder: folder}
		if n.dir != "" {
			sub.dir = path.Join(n.dir, "charts", folder)
		}
		if a.tree(sub, folders[folder], depth+1) == nil {
			return nil
		}
		n.subcharts = append(n.subcharts, sub)
	}
	for _, f := range archives {
		sub := a.archive(n.label+"/"+f.Name, f.Data, depth+1)
		if sub == nil {
			return nil
		}
		n.adopt(sub)
	}
	return n
}
