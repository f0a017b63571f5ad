// Package catalogue offers the components that platen carries with it, as files
// for a user's repository. A folder under components/ is in the catalogue if it
// has a catalogue.yaml, which describes it and is not copied.
package catalogue

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

const (
	componentsDir   = "components"
	descriptionFile = "catalogue.yaml"
)

// Entry is a component of the catalogue.
type Entry struct {
	Name string `yaml:"-"`
	// Summary says in one line what the component is.
	Summary string `yaml:"summary"`
	// Needs names the entries without which this one is of no use. The packages
	// that the component imports need not be named.
	Needs []string `yaml:"needs"`
	// Cluster is the CUE that a cluster must declare for the component: facts and scopes.
	Cluster string `yaml:"cluster"`
	// Example is CUE that uses the component. It renders once the Cluster and
	// Example of every needed entry stand beside it.
	Example string `yaml:"example"`
	// Platform holds files for platform/, by name. They are for rules about
	// several instances, which no component can apply.
	Platform map[string]string `yaml:"platform"`
}

// Dir returns the entry's folder, from the root.
func (e Entry) Dir() string { return path.Join(componentsDir, e.Name) }

// Catalogue is a list of entries, sorted by name.
type Catalogue []Entry

// Load reads the embedded catalogue.
func Load() (Catalogue, error) {
	names, err := fs.Glob(platen.Files(), path.Join(componentsDir, "*", descriptionFile))
	if err != nil {
		return nil, err
	}
	entries := make(Catalogue, len(names))
	for i, name := range names {
		data, err := fs.ReadFile(platen.Files(), name)
		if err != nil {
			return nil, err
		}
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		decoder.KnownFields(true)
		if err := decoder.Decode(&entries[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		entries[i].Name = path.Base(path.Dir(name))
	}
	return entries, nil
}

// Resolve returns the named entries and all that they need, each once. An entry
// comes after the entries that it needs.
func (c Catalogue) Resolve(names []string) ([]Entry, diag.List) {
	var (
		entries  []Entry
		problems diag.List
		seen     = map[string]bool{}
		visit    func(names []string)
	)
	visit = func(names []string) {
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name] = true
			entry, err := c.find(name)
			if err != nil {
				problems.Add(diag.From(err, diag.Position{})...)
				continue
			}
			visit(entry.Needs)
			entries = append(entries, entry)
		}
	}
	visit(names)
	return entries, problems
}

func (c Catalogue) find(name string) (Entry, error) {
	var known []string
	for _, entry := range c {
		if entry.Name == name {
			return entry, nil
		}
		known = append(known, entry.Name)
	}
	listing := "it has " + diag.Enumerate(known, len(known)) + "; for a Helm chart, add --chart REF"
	return Entry{}, diag.Errorf(code.Usage, diag.Position{}, "the catalogue has no component %q", name).
		WithHint("%s", diag.Suggest(name, known, listing))
}
