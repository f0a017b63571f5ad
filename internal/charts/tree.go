package charts

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// node is one chart in a tree of subcharts.
type node struct {
	// dir is the path from the root, for a chart that is a folder there or in a git tree.
	dir string
	// isEditable is true for a folder of the user's own repository.
	isEditable bool
	// label names the chart in messages.
	label string
	// folder is the chart's name under its parent's charts/.
	folder string
	// files are the chart's own files, without those of its subcharts.
	files     []File
	subcharts []*node
	metadata  chart.Metadata
	// listedIn is the file that lists the dependencies.
	listedIn string
	// origin is the request that pulled the chart. It is zero for other charts.
	origin request
}

func (n *node) file(name string) ([]byte, bool) {
	i := slices.IndexFunc(n.files, func(f File) bool { return f.Name == name })
	if i < 0 {
		return nil, false
	}
	return n.files[i].Data, true
}

// problemIn returns an error about a line of one of the chart's files. Inside an
// archive the user has no such file, so the message names it instead.
func (n *node) problemIn(file string, line int, format string, args ...any) diag.Problem {
	if n.dir != "" {
		return diag.Errorf(code.InvalidChart, diag.Position{File: path.Join(n.dir, file), Line: line}, format, args...)
	}
	return diag.Errorf(code.InvalidChart, diag.Position{}, "%s of %s: %s", file, n.label, fmt.Sprintf(format, args...))
}

// decode reads one of the chart's YAML files, the way Helm does. A missing file
// is no error.
func (n *node) decode(file string, into any) (found bool, err error) {
	data, found := n.file(file)
	if err := yaml.Unmarshal(data, into); err != nil {
		line, reason := explainDecodeError(err)
		return found, n.problemIn(file, line, "not valid: %s", reason)
	}
	return found, nil
}

// explainDecodeError rewords an error of the YAML library, which speaks of JSON
// and of Go types. line is 0 if the library gives none.
func explainDecodeError(err error) (line int, reason string) {
	message := err.Error()
	syntaxError := regexp.MustCompile(`yaml: line (\d+): (.*)`)
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		return line, match[2]
	}
	wrongType := regexp.MustCompile(`cannot unmarshal (\w+) into Go struct field \w*\.(\S+)`)
	if match := wrongType.FindStringSubmatch(message); match != nil {
		return 0, match[2] + " cannot be of type " + match[1]
	}
	if strings.Contains(message, "cannot unmarshal") {
		return 0, "it is not a mapping"
	}
	return 0, message
}

// readMetadata reads Chart.yaml, and then requirements.yaml, where charts of
// apiVersion v1 list their dependencies.
func (n *node) readMetadata() error {
	n.listedIn = "Chart.yaml"
	found, err := n.decode("Chart.yaml", &n.metadata)
	if !found {
		return diag.Errorf(code.InvalidChart, diag.Position{}, "%s is not a chart: it has no Chart.yaml", n.label)
	}
	if err != nil {
		return err
	}
	found, err = n.decode("requirements.yaml", &n.metadata)
	if found {
		n.listedIn = "requirements.yaml"
	}
	return err
}

// adopt adds a subchart that has no folder yet. The folder is named after the
// subchart, without a version, so that the paths in patches survive an upgrade.
func (n *node) adopt(sub *node) {
	base := sub.metadata.Name
	if !isSubchartName(base) || strings.ContainsAny(base, `/\`) || path.Ext(base) == ".tgz" {
		base = "chart"
	}
	sub.folder = base
	for i := 2; n.hasSubchartIn(sub.folder); i++ {
		sub.folder = base + "-" + strconv.Itoa(i)
	}
	n.subcharts = append(n.subcharts, sub)
}

func (n *node) hasSubchartIn(folder string) bool {
	return slices.ContainsFunc(n.subcharts, func(sub *node) bool { return sub.folder == folder })
}

// isSubchartName reports whether Helm takes this entry of charts/ for a chart.
func isSubchartName(name string) bool {
	return name != "" && name[0] != '_' && name[0] != '.' && path.Ext(name) != ".prov"
}

// flatten returns the files of the whole tree, sorted.
func (n *node) flatten() []File {
	all := slices.Clone(n.files)
	for _, sub := range n.subcharts {
		for _, f := range sub.flatten() {
			all = append(all, File{Name: "charts/" + sub.folder + "/" + f.Name, Data: f.Data})
		}
	}
	slices.SortFunc(all, compareFiles)
	return all
}
