package ci

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/spec"
)

// Renovate's patterns are RE2, as Go's are, so they find the same text here.
func TestRenovateFindsVersions(t *testing.T) {
	wrapper := func(repo string) string {
		return string(charts.Wrapper("components/web", spec.Chart{Repo: repo, Name: "web", Version: spec.Text{Value: "1.2.3"}}))
	}
	for source, want := range map[string][]string{
		wrapper("https://charts.example.com"):                                     {"https://charts.example.com web 1.2.3"},
		wrapper("oci://registry.example.com/charts"):                              {"registry.example.com/charts web 1.2.3"},
		`chart: {repo: "https://example.com", name: "db", version: "^4.1.0"}`:     {"https://example.com db ^4.1.0"},
		`chart: {repo: "https://example.com", name: "db", version: "\(major).0"}`: nil,
		`git: {url: "https://git.example.com/web.git", ref: "v1.2.3"}`:            {"https://git.example.com/web.git v1.2.3"},
		`git: {url: "https://git.example.com/web.git", ref: "main"}`:              nil,
		`image: "localhost:5000/api:1.4.0"`:                                       {"localhost:5000/api 1.4.0"},
		`image: "localhost:5000/api"`:                                             nil,
		`_image: *"api:1.4@sha256:` + strings.Repeat("0", 64) + `" | string`:      {"api 1.4"},
		`image: "api:\(config.tag)"`:                                              nil,
		`images: [{name: "db", newName: "example/db", newTag: "8.1.3"}]`:          {"example/db 8.1.3"},

		"// renovate: datasource=helm depName=web registryUrl=https://example.com\n#Config: chartVersion: *\"1.2.3\" | string": {"https://example.com web 1.2.3"},
		"// renovate: datasource=docker depName=api\nclusters: \"prod-eu\": components: api: config: tag: \"1.4.0\"\n":         {"api 1.4.0"},
	} {
		if got := findVersions(t, source); !slices.Equal(got, want) {
			t.Errorf("found %q, want %q, in:\n%s", got, want, source)
		}
	}
}

// findVersions returns the repository, name and version of each dependency that the rules find.
func findVersions(t *testing.T, source string) (found []string) {
	file, _, err := Renovate(fstest.MapFS{})
	if err != nil {
		t.Fatal(err)
	}
	var config struct {
		CustomManagers []struct{ MatchStrings []string }
	}
	if err := json.Unmarshal(file.Data, &config); err != nil {
		t.Fatal(err)
	}
	for _, manager := range config.CustomManagers {
		for _, pattern := range manager.MatchStrings {
			re := regexp.MustCompile(pattern)
			for _, match := range re.FindAllStringSubmatchIndex(source, -1) {
				text := re.ExpandString(nil, "${registryUrl}${packageName} ${depName} ${currentValue}", source, match)
				found = append(found, strings.TrimSpace(string(text)))
			}
		}
	}
	return found
}
