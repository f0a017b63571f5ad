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
)

// node is one chart in a tree of subcharts.
type node struct {
	// dir is the path from the root, for a chart that is a folder there.
	dir string
	// label names the chart in messages.
	label string
	// folder is the chart's name under its parent's charts/.
	folder string
	// files leave out the subcharts.
	files     []File
	subcharts []*node
	metadata  chart.Metadata
	// listedIn is the file that lists the dependencies.
	listedIn string
	// origin is the request that the chart was pulled for, if it was.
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
		return diag.Errorf(diag.Position{File: path.Join(n.dir, file), Line: line}, format, args...)
	}
	return diag.Errorf(diag.Position{}, "%s of %s: %s", file, n.label, fmt.Sprintf(format, args...))
}

// decode reads one of the chart's YAML files, if it has it, the way Helm does.
func (n *node) decode(file string, into any) (found bool, err error) {
	data, found := n.file(file)
	if err = yaml.Unmarshal(data, into); err == nil {
		return found, nil
	}
	line, message := 0, err.Error()
	if match := regexp.MustCompile(`yaml: line (\d+): (.*)`).FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = match[2]
	} else if match := regexp.MustCompile(`cannot unmarshal (\w+) into Go struct field \w*\.(\S+)`).FindStringSubmatch(message); match != nil {
		message = match[2] + " cannot be of type " + match[1]
	} else if strings.Contains(message, "cannot unmarshal") {
		message = "it is not a mapping"
	}
	return found, n.problemIn(file, line, "not valid: %s", message)
}

func (n *node) readMetadata() error {
	n.listedIn = "Chart.yaml"
	found, err := n.decode("Chart.yaml", &n.metadata)
	if !found {
		return diag.Errorf(diag.Position{}, "%s is not a chart: it has no Chart.yaml", n.label)
	}
	if err != nil {
		return err
	}
	if found, err = n.decode("requirements.yaml", &n.metadata); found {
		n.listedIn = "requirements.yaml"
	}
	return err
}

// adopt adds a subchart that has no folder yet. It gets its own name where that
// is free, so that patches to it outlive its upgrades.
func (n *node) adopt(sub *node) {
	base := sub.metadata.Name
	if !isSubchartName(base) || strings.ContainsAny(base, `/\`) || path.Ext(base) == ".tgz" {
		base = "chart"
	}
	sub.folder = base
	for i := 2; slices.ContainsFunc(n.subcharts, func(other *node) bool { return other.folder == sub.folder }); i++ {
		sub.folder = base + "-" + strconv.Itoa(i)
	}
	n.subcharts = append(n.subcharts, sub)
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
