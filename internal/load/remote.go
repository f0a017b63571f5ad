package load

import (
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// git decodes a #Git. A nil node gives the zero Remote.
func (d *decoder) git(n *node) spec.Remote {
	if n == nil {
		return spec.Remote{}
	}
	ref := d.version(n.get("ref"))
	if ref.Value == "" || strings.ContainsAny(ref.Value, " ~^:?*[\\") {
		d.problems.Add(n.get("ref").errorf(code.InvalidSetting, "%q is not a tag, a branch or a commit", ref.Value).
			WithHint("a git ref has no ranges; `platen charts outdated` lists newer tags"))
	}
	url, err := spec.NormalizeGitURL(n.get("url").text())
	d.problems.Add(diag.From(err, n.get("url").position())...)
	path, err := spec.CleanGitPath(n.get("path").text())
	d.problems.Add(diag.From(err, n.get("path").position())...)
	return spec.Remote{URL: url, Ref: ref.Value, Path: path, Position: ref.Position}
}

// gitChart decodes the git field of the chart n, which has the given access settings.
func (d *decoder) gitChart(n *node, access spec.RepositoryAccess) spec.Remote {
	remote := d.git(n.get("git"))
	remote.Access = access
	isWeb := strings.HasPrefix(remote.URL, "http://") || strings.HasPrefix(remote.URL, "https://")
	for _, field := range n.items() {
		switch field.key {
		case "usernameEnv", "passwordEnv", "caFile":
			if !isWeb && remote.URL != "" {
				d.problems.Add(field.errorf(code.InvalidSetting, "%s is for https:// and http:// repositories", field.key).
					WithHint("over SSH, platen logs in with the keys of ssh-agent and ~/.ssh"))
			}
		case "path", "repo", "name", "version", "plainHTTP":
			d.problems.Add(field.errorf(code.InvalidSetting, "a chart from git cannot have %s", field.key).
				WithHint("git's own url, ref and path say all of where the chart is"))
		}
	}
	return remote
}

// base decodes an entry of a component's kustomize field.
func (d *decoder) base(n *node) spec.Base {
	base := spec.Base{Name: n.key, Git: d.git(n.get("git")), OptionalPatches: n.get("optionalPatches").flag(false)}
	path, git := n.get("path"), n.get("git")
	const hint = "a base has either a path in this repository, or git: {url: ..., ref: ..., path: ...}"
	switch {
	case path == nil && git == nil:
		d.problems.Add(n.errorf(code.MissingSetting, "%s lacks path", n.path()).WithHint(hint))
	case path == nil:
		// The base is in git.
	case git != nil:
		d.problems.Add(path.errorf(code.InvalidSetting, "a base from git cannot have path").WithHint(hint))
	case spec.IsURL(path.text()):
		d.problems.Add(path.errorf(code.InvalidSetting, "path is for a base in this repository, not for a URL").WithHint(hint))
	default:
		base.Path = d.path(path.located())
	}
	return base
}

// urls decodes a component's urls.
func (d *decoder) urls(n *node) []spec.Remote {
	var remotes []spec.Remote
	for _, item := range n.items() {
		written := d.version(item)
		url, err := spec.NormalizeFileURL(written.Value)
		d.problems.Add(diag.From(err, written.Position)...)
		remotes = append(remotes, spec.Remote{URL: url, Position: written.Position})
	}
	return remotes
}

// files decodes a component's files.
func (d *decoder) files(n *node) []spec.Text {
	for _, item := range n.items() {
		if spec.IsURL(item.text()) {
			d.problems.Add(item.errorf(code.InvalidSetting, "files are in this repository, and this is a URL").WithHint("list it under urls"))
		}
	}
	return d.patterns(n)
}

// crds decodes a cluster's crds, which are patterns or URLs.
func (d *decoder) crds(n *node) (patterns []spec.Text, remote []spec.Reference) {
	for _, text := range n.names() {
		// Without a scheme, github.com/a/b.yaml is a path, as copies are often kept.
		if !spec.IsReference(text.Value) || !strings.Contains(text.Value, ":") {
			patterns = append(patterns, d.path(text))
			continue
		}
		reference, err := spec.ParseReference(text.Value, text.Position)
		d.problems.Add(diag.From(err, text.Position)...)
		remote = append(remote, reference)
	}
	return patterns, remote
}
