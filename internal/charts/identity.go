package charts

import "go.yaml.in/yaml/v3"

// Identity returns the name and the version in a loaded chart's Chart.yaml.
func (c *Chart) Identity() (name, version string) {
	var metadata struct{ Name, Version string }
	for _, file := range c.Files {
		if file.Name == "Chart.yaml" {
			_ = yaml.Unmarshal(file.Data, &metadata) // Loading has checked the file.
		}
	}
	return metadata.Name, metadata.Version
}
