// Package ci writes the CI pipelines that review a change and publish it, and
// the configuration of the bot that proposes upgrades.
package ci

import (
	"bytes"
	"embed"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/scaffold"
)

//go:embed templates
var templates embed.FS

// The CI systems, and where their pipelines go from the top of the git repository.
const (
	GitHub = "github"
	GitLab = "gitlab"

	GitHubFile = ".github/workflows/platen.yaml"
	GitLabFile = ".gitlab/platen.yml"
	// GitLabMain has to include GitLabFile. Many repositories have this file already.
	GitLabMain = ".gitlab-ci.yml"
)

// Options describe a repository's way of working.
type Options struct {
	// System is GitHub or GitLab.
	System string
	// Root is the folder that holds cue.mod, from the top of the git repository.
	Root string
	// RendersOnMerge is set if authors commit only sources.
	RendersOnMerge bool
	// SourceBranch is the branch that changes are merged into.
	SourceBranch string
	// PublishBranch is the branch that receives the render. The default is SourceBranch.
	PublishBranch string
	// URL and SHA256 name an archive of platen. If they are empty, the pipeline
	// takes them from Release, or else from variables of the CI system.
	URL, SHA256 string
	// Release is the release that this platen is, if it is one.
	Release Release
}

// Release is a version of platen that a repository on GitHub offers for download.
type Release struct {
	Repository, Version string
}

// InstallsRelease reports whether the pipeline downloads Release.
func (o Options) InstallsRelease() bool {
	return o.URL == "" && o.Release.Repository != "" && o.Release.Version != ""
}

// MissingVariables returns the variables of the CI system that the pipeline
// needs to install platen.
func (o Options) MissingVariables() []string {
	if o.InstallsRelease() {
		return nil
	}
	var names []string
	if o.URL == "" {
		names = append(names, "PLATEN_URL")
	}
	if o.SHA256 == "" {
		names = append(names, "PLATEN_SHA256")
	}
	return names
}

// BotPaths returns the paths that the pipeline may change on a bot's branch,
// each quoted for the shell after the prefix.
func (o Options) BotPaths(prefix string) string {
	names := []string{"platen.lock", "platen.vendor"}
	if !o.RendersOnMerge {
		names = append(names, "rendered")
	}
	for i, name := range names {
		names[i] = "'" + prefix + path.Join(o.Root, name) + "'"
	}
	return strings.Join(names, " ")
}

// PublishesChanges reports whether the publish job is the first to put a change
// where Flux reads it. Only then can that job be the one that removes a cluster.
func (o Options) PublishesChanges() bool { return o.RendersOnMerge || o.PublishBranch != "" }

// Check refuses text that would mean something to a shell, a pattern or the CI
// system's own substitution.
func (o Options) Check() error {
	var problems diag.List
	isPlain := regexp.MustCompile(`^([A-Za-z0-9._][A-Za-z0-9._/-]*)?$`).MatchString
	// The templates quote the root, so it may also have spaces.
	root := strings.ReplaceAll(o.Root, " ", "")
	for _, name := range []string{root, o.SourceBranch, o.PublishBranch} {
		if !isPlain(name) {
			problems.Add(usageError("cannot write the name %q into a pipeline", name).
				WithHint("use letters, digits and . _ - /"))
		}
	}
	if o.URL != "" && !isPlainURL(o.URL) {
		problems.Add(usageError("the address of platen's archive must be a URL without a login or a $"))
	}
	isChecksum := regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString
	if o.SHA256 != "" && !isChecksum(o.SHA256) {
		problems.Add(usageError("the checksum of platen's archive must be 64 hex digits").
			WithHint("a release's checksums.txt has it"))
	}
	return problems.Err()
}

func usageError(format string, args ...any) diag.Problem {
	return diag.Errorf(code.Usage, diag.Position{}, format, args...)
}

// isPlainURL reports whether text is a URL that holds no login, which would be
// committed, and no $, which a CI system would expand.
func isPlainURL(text string) bool {
	address, err := url.Parse(text)
	if err != nil {
		return false
	}
	return address.Host != "" && address.User == nil && !strings.Contains(text, "$")
}

// Files returns the pipeline, by paths from the top of the git repository.
func Files(o Options) ([]scaffold.File, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if o.PublishBranch == o.SourceBranch {
		o.PublishBranch = ""
	}
	if o.System == GitHub {
		data, err := expand("github.yaml", o)
		return []scaffold.File{{Path: GitHubFile, Data: data}}, err
	}
	jobs, err := expand("gitlab.yml", o)
	if err != nil {
		return nil, err
	}
	main, err := GitLabMainText(o)
	return []scaffold.File{{Path: GitLabFile, Data: jobs}, {Path: GitLabMain, Data: main}}, err
}

// GitLabMainText returns what GitLabMain needs to hold. Its workflow rules apply
// to all of a repository's jobs, so GitLabFile does not impose them.
func GitLabMainText(o Options) ([]byte, error) { return expand("gitlab-main.yml", o) }

// expand runs the template of one file.
func expand(name string, o Options) ([]byte, error) {
	// GitHub's own expressions use Go's usual delimiters.
	set := template.New(name).Delims("<%", "%>")
	// script returns a part of shell.tmpl, indented for a YAML block.
	script := func(part string, indent int) (string, error) {
		var text strings.Builder
		if err := set.ExecuteTemplate(&text, part, o); err != nil {
			return "", err
		}
		lines := strings.TrimSpace(text.String())
		return strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", indent)), nil
	}
	set.Funcs(template.FuncMap{"quote": strconv.Quote, "join": path.Join, "script": script})
	if _, err := set.ParseFS(templates, "templates/"+name, "templates/shell.tmpl"); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err := set.Execute(&out, o)
	return out.Bytes(), err
}
