package load

import (
	"strings"

	"cuelang.org/go/cue"
	"github.com/Masterminds/semver/v3"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

func (d *decoder) chart(n *node) spec.Chart {
	chart := spec.Chart{
		Repo:     n.get("repo").text(),
		Name:     n.get("name").text(),
		Version:  d.version(n.get("version")),
		Access:   d.access(n),
		Patches:  d.paths(n.get("patches")),
		Position: n.position(),
	}
	chart.VersionAs = d.versionAs(n.get("versionAs"))
	if n.get("git") != nil {
		chart.Git = d.gitChart(n, chart.Access)
		return chart
	}
	if n.get("path") == nil {
		d.checkRemote(n)
		return chart
	}
	if strings.Contains(n.get("path").text(), "://") {
		d.problems.Add(n.get("path").errorf(code.InvalidSetting, "path is for a chart in this repository, not for a URL").WithHint("set repo, name and version, or git"))
	}
	chart.Path = d.path(n.get("path").located())
	for _, field := range n.items() {
		switch field.key {
		case "repo", "name", "version":
			d.problems.Add(field.errorf(code.InvalidSetting, "a chart with a path cannot have %s", field.key).
				WithHint("a chart has either a path, or a repo with a name and a version"))
		case "usernameEnv", "passwordEnv", "caFile", "plainHTTP":
			d.problems.Add(field.errorf(code.InvalidSetting, "a chart with a path cannot have %s", field.key).
				WithHint("for the repositories of its dependencies, set `repositories` in the platform"))
		}
	}
	return chart
}

// version returns a chart's version, a git ref or a URL. Its position is that of the line with the
// literal text, found by following references, because an upgrade edits that line.
func (d *decoder) version(n *node) spec.Text {
	const maxHops = 8
	version := n.located()
	if n == nil {
		return version
	}
	value := n.value
	for range maxHops {
		root, target := value.ReferencePath()
		if !root.Exists() {
			break
		}
		if setting, given := d.setting(target); given {
			version.Position = setting.position().Or(version.Position)
			break
		}
		value = root.LookupPath(target)
		version.Position = position(value.Pos()).Or(version.Position)
	}
	return version
}

// versionAs returns the version that templates see. Helm's loader would refuse a
// chart whose own version is not a semantic one.
func (d *decoder) versionAs(n *node) string {
	if _, err := semver.NewVersion(n.text()); n != nil && err != nil {
		d.problems.Add(n.errorf(code.InvalidSetting, "%q is not a chart's version", n.text()).
			WithHint(`write one version, such as "1.2.3" or "1.2.3+0a1b2c3d4e5f"`))
	}
	return n.text()
}

// setting returns what the platform gives for a path in the component's config.
func (d *decoder) setting(target cue.Path) (*node, bool) {
	var keys []string
	for _, selector := range target.Selectors() {
		if selector.LabelType() != cue.StringLabel {
			return nil, false
		}
		keys = append(keys, selector.Unquoted())
	}
	if len(keys) < 2 || keys[0] != "config" {
		return nil, false
	}
	return d.config.find(manifest.Keys(keys[1:]...))
}

// checkRemote checks a chart that has no path, and so must come from a repository.
func (d *decoder) checkRemote(n *node) {
	var missing []string
	for _, field := range []string{"repo", "name", "version"} {
		if n.get(field).text() == "" {
			missing = append(missing, field)
		}
	}
	if len(missing) > 0 {
		d.problems.Add(n.errorf(code.MissingSetting, "the chart lacks %s", strings.Join(missing, ", ")).
			WithHint("a chart has either a path, or a repo with a name and a version"))
	}
	if repo := n.get("repo"); repo.text() != "" {
		d.checkRepository(repo, repo.text(), n)
	}
}

// checkRepository checks a URL that is written at n, and the settings that go with it.
func (d *decoder) checkRepository(n *node, written string, settings *node) {
	url, err := spec.NormalizeRepository(written)
	d.problems.Add(diag.From(err, n.position())...)
	plain := settings.get("plainHTTP")
	if err == nil && plain.flag(false) && !strings.HasPrefix(url, "oci://") {
		d.problems.Add(plain.errorf(code.InvalidSetting, "plainHTTP is for oci:// registries").WithHint("the URL of a Helm repository says http:// or https:// itself"))
	}
}

// repository reads an entry of the platform's repositories.
func (d *decoder) repository(n *node) spec.RepositoryAccess {
	d.checkRepository(n, n.key, n)
	return d.access(n)
}

func (d *decoder) access(n *node) spec.RepositoryAccess {
	access := spec.RepositoryAccess{
		UsernameEnv: d.variable(n.get("usernameEnv")),
		PasswordEnv: d.variable(n.get("passwordEnv")),
		PlainHTTP:   n.get("plainHTTP").flag(false),
	}
	if user := n.get("usernameEnv"); user != nil && n.get("passwordEnv") == nil {
		d.problems.Add(user.errorf(code.InvalidSetting, "usernameEnv needs passwordEnv beside it"))
	}
	if file := n.get("caFile"); file != nil {
		access.CAFile = d.path(file.located()).Value
	}
	return access
}

// variable returns the name of an environment variable. Its error does not quote
// a wrong name, because the user may have written the password itself.
func (d *decoder) variable(n *node) string {
	// A module's author could otherwise have any variable sent to a server of their own.
	if module, _ := source.CutModule(d.dir); n != nil && module != "" {
		d.problems.Add(n.errorf(code.InvalidSetting, "a module's component cannot set %s", n.key).
			WithHint("the repository that uses it gives logins, under `repositories` in its platform"))
	}
	if n != nil && !spec.IsVariableName(n.text()) {
		d.problems.Add(n.errorf(code.InvalidSetting, "%s is not the name of an environment variable", n.key).
			WithHint(`write the name alone, such as "CHARTS_PASSWORD", and keep the value out of the repository`))
	}
	return n.text()
}
