package helmfile

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"

	"platen.dev/platen/internal/manifest"
)

// state is one helmfile as `helmfile build` prints it.
type state struct {
	// file is its path from the root.
	file         string
	HelmBinary   string
	HelmDefaults settings
	APIVersions  []string
	Repositories []struct {
		Name, URL      string
		OCI, PlainHTTP bool
	}
	Releases []entry
	Hooks    []struct{ Command string }
}

// settings are those that a release takes from helmDefaults unless it has its own.
type settings struct {
	KubeContext          string
	Timeout              int
	CreateNamespace      *bool
	SkipSchemaValidation bool
	// These change what Helm installs, and not what `helmfile template` prints.
	Args, SyncArgs []string
	ReuseValues    bool
}

// entry is one item of releases.
type entry struct {
	settings
	Name, Namespace, Chart, Version string
	Needs, APIVersions              []string
	// Values holds paths and maps. With --embed-values, each path has become a map.
	Values         []json.RawMessage
	Secrets        []json.RawMessage
	Set, SetString []assignment
	Hooks          []struct{ Command string }
}

// assignment is an item of set or setString.
type assignment struct {
	Name, Value, File string
	Values            []string
}

// selector picks the release on helmfile's command line.
func (e entry) selector() string {
	if e.Namespace == "" {
		return "name=" + e.Name
	}
	return "name=" + e.Name + ",namespace=" + e.Namespace
}

var sourceComment = regexp.MustCompile(`(?m)^#  Source: (.+)$`)

// build returns the helmfile and those that it includes, evaluated.
func (c Command) build(ctx context.Context, args ...string) ([]state, error) {
	text, err := c.run(ctx, args...)
	if err != nil {
		return nil, err
	}
	documents, problems := manifest.Parse("the output of helmfile build", text)
	// Only these comments say in which folder each helmfile lies.
	sources := sourceComment.FindAllSubmatch(text, -1)
	if problems.HasErrors() || len(sources) != len(documents) {
		return nil, errors.New("platen cannot read the output of this version of helmfile")
	}
	root, err := filepath.EvalSymlinks(c.Root)
	if err != nil {
		return nil, err
	}
	states := make([]state, len(documents))
	for i, document := range documents {
		data, err := json.Marshal(document.Value)
		if err != nil || json.Unmarshal(data, &states[i]) != nil {
			return nil, errors.New("platen cannot read the output of this version of helmfile")
		}
		file, err := filepath.EvalSymlinks(string(sources[i][1]))
		if err == nil {
			file, _ = filepath.Rel(root, file)
		}
		states[i].file = filepath.ToSlash(file)
	}
	return states, nil
}

// installed returns the selectors of the releases that helmfile would install.
func (c Command) installed(ctx context.Context) (map[string]bool, error) {
	text, err := c.run(ctx, "list", "--output", "json", "--skip-charts")
	if err != nil {
		return nil, err
	}
	var releases []struct {
		Name, Namespace    string
		Enabled, Installed bool
	}
	if json.Unmarshal(text, &releases) != nil {
		return nil, errors.New("platen cannot read the output of helmfile list")
	}
	isInstalled := map[string]bool{}
	for _, r := range releases {
		isInstalled[entry{Name: r.Name, Namespace: r.Namespace}.selector()] = r.Enabled && r.Installed
	}
	return isInstalled, nil
}
