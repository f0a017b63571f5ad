package charts

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// A chart's folder often holds files that no template reads, such as an icon. If the
// checkout lacks the contents of one, as with Git LFS, the chart gets a stand-in. The
// caller can then find out whether the file matters, by rendering with and without it.

// standInPrefix starts the contents of a stand-in. The file's path from the root follows.
const standInPrefix = "platen lacks the contents of "

// isReadByHelm reports whether Helm itself uses a file of a chart or of a subchart.
func isReadByHelm(name string) bool {
	isCRD := strings.Contains("/"+name, "/crds/")
	return !isPayload(name) || isCRD || path.Base(name) == "requirements.yaml"
}

// Lacking returns the paths, from the root, of the files that have a stand-in.
func (c *Chart) Lacking() []string {
	var names []string
	for _, file := range c.Files {
		if name, ok := bytes.CutPrefix(file.Data, []byte(standInPrefix)); ok {
			names = append(names, string(name))
		}
	}
	return names
}

// Without returns the chart without the stand-ins for some of the Lacking files.
func (c *Chart) Without(names ...string) *Chart {
	smaller := *c
	smaller.Files = slices.DeleteFunc(slices.Clone(c.Files), func(file File) bool {
		name, isStandIn := bytes.CutPrefix(file.Data, []byte(standInPrefix))
		return isStandIn && slices.Contains(names, string(name))
	})
	smaller.Digest = digestFiles(smaller.Files)
	return &smaller
}

// MayParse reports whether a template may read the file as data. A comparison of
// renders can miss that: to fromYaml, a stand-in has no more fields than no file.
func (c *Chart) MayParse(name string) bool {
	isData := slices.Contains([]string{".yaml", ".yml", ".json", ".toml"}, path.Ext(name))
	return isData && slices.ContainsFunc(c.Files, func(file File) bool {
		return isReadByHelm(file.Name) && bytes.Contains(file.Data, []byte(".Files"))
	})
}
