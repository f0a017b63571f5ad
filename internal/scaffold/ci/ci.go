// Package ci writes the CI pipelines that review a change and publish it.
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
	// GitLabMain has to include GitLabFile. It is often there already.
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
	// SourceBranch is what changes are merged into. PublishBranch is where the
	// render goes, by default that same branch.
	SourceBranch, PublishBranch string
	// URL and SHA256 name platen's release archive. Left out, they are variables of the CI system.
	URL, SHA256 string
}

// PublishesChanges reports whether the publish job is the first to put a change
// where Flux reads, and so the one that may have to remove a cluster.
func (o Options) PublishesChanges() bool { return o.RendersOnMerge || o.PublishBranch != "" }

// Check refuses text that would mean something to a shell, a pattern or the CI
// system's own substitution.
func (o Options) Check() error {
	var problems diag.List
	isPlain := regexp.MustCompile(`^([A-Za-z0-9._][A-Za-z0-9._/-]*)?$`).MatchString
	for _, name := range []string{strings.ReplaceAll(o.Root, " ", ""), o.SourceBranch, o.PublishBranch} {
		if !isPlain(name) {
			problems.Add(diag.Errorf(code.Usage, diag.Position{}, "cannot write the name %q into a pipeline", name).
				WithHint("use letters, digits and . _ - /"))
		}
	}
	if address, err := url.Parse(o.URL); o.URL != "" && (err != nil || address.Host == "" || address.User != nil || strings.Contains(o.URL, "$")) {
		problems.Add(diag.Errorf(code.Usage, diag.Position{}, "the address of platen's archive must be a URL without a login or a $"))
	}
	if o.SHA256 != "" && !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(o.SHA256) {
		problems.Add(diag.Errorf(code.Usage, diag.Position{}, "the checksum of platen's archive must be 64 hex digits").WithHint("a release's checksums.txt has it"))
	}
	return problems.Err()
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
	data, err := expand("gitlab.yml", o)
	return []scaffold.File{
		{Path: GitLabFile, Data: data},
		{Path: GitLabMain, Data: []byte("include:\n  - local: " + GitLabFile + "\n")},
	}, err
}

func expand(name string, o Options) ([]byte, error) {
	set := template.New(name).Delims("<%", "%>")
	set.Funcs(template.FuncMap{
		"quote": strconv.Quote,
		"join":  path.Join,
		// script gives a part of shell.tmpl, indented for a YAML block.
		"script": func(part string, indent int) (string, error) {
			var text strings.Builder
			err := set.ExecuteTemplate(&text, part, o)
			return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n"+strings.Repeat(" ", indent)), err
		},
	})
	if _, err := set.ParseFS(templates, "templates/"+name, "templates/shell.tmpl"); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err := set.Execute(&out, o)
	return out.Bytes(), err
}
