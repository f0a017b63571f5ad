package ci

import (
	"bytes"
	"encoding/json"
	"io/fs"

	"platen.dev/platen/internal/scaffold"
)

// Where Renovate's configuration goes, from the top of the git repository.
const (
	RenovateFile = "renovate.json"
	// RenovatePreset names the file of rules for a repository that has its own configuration.
	RenovatePreset = "renovate-platen"
)

// Renovate returns the rules by which Renovate finds versions in CUE.
//
// Renovate reads only the first configuration that it finds, so a new
// renovate.json would switch off one that the repository has. In that case the
// rules are a preset, and own is the configuration that must extend it.
func Renovate(repository fs.FS) (file scaffold.File, own string, err error) {
	rules, err := templates.ReadFile("templates/renovate.json")
	if err != nil {
		return scaffold.File{}, "", err
	}
	own, text := findRenovateConfig(repository)
	if own == "" || own == RenovateFile && bytes.Contains(text, []byte("platen.releases")) {
		return scaffold.File{Path: RenovateFile, Data: rules}, "", nil
	}
	// The repository has chosen its presets already.
	rules = bytes.Replace(rules, []byte("  \"extends\": [\"config:recommended\"],\n"), nil, 1)
	return scaffold.File{Path: RenovatePreset + ".json", Data: rules}, own, nil
}

// findRenovateConfig returns the file that Renovate would read, or "" if there is none.
func findRenovateConfig(repository fs.FS) (name string, text []byte) {
	var names []string
	for _, stem := range []string{"renovate", ".github/renovate", ".gitlab/renovate"} {
		names = append(names, stem+".json", stem+".jsonc", stem+".json5")
	}
	names = append(names, ".renovaterc", ".renovaterc.json", ".renovaterc.jsonc", ".renovaterc.json5")
	for _, name := range names {
		if text, err := fs.ReadFile(repository, name); err == nil {
			return name, text
		}
	}
	var npmPackage struct{ Renovate json.RawMessage }
	text, _ = fs.ReadFile(repository, "package.json")
	if json.Unmarshal(text, &npmPackage) == nil && npmPackage.Renovate != nil {
		return "package.json", text
	}
	return "", nil
}
