package charts

import (
	"path"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/lockfile"
	"platen.dev/platen/internal/spec"
)

// Identify returns a chart's name and version without loading or fetching it. It
// reads platen.lock or the folder's Chart.yaml. What neither says is "".
func (s *Store) Identify(chart spec.Chart) (name, version string) {
	if chart.Path.Value == "" {
		key := lockfile.Key{Repo: chart.Repo, Name: chart.Name, Version: chart.Version.Value}
		return chart.Name, s.locked[key].Resolved
	}
	data, err := s.opts.Files.ReadFile(path.Join(chart.Path.Value, "Chart.yaml"))
	if err != nil {
		return "", ""
	}
	var metadata struct{ Name, Version string }
	if yaml.Unmarshal(data, &metadata) != nil {
		return "", ""
	}
	return metadata.Name, metadata.Version
}
