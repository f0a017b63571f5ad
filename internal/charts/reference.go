package charts

import (
	"context"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
)

// Reference reads a remote chart as it is named on a command line: a URL or the
// name of one of Helm's repositories, then /NAME, then @VERSION or :VERSION.
// Without a version it asks the repository for the latest.
func (s *Store) Reference(ctx context.Context, text string, access spec.RepositoryAccess) (spec.Chart, error) {
	if strings.Contains(text, "?") {
		// It would pass for part of the name or version, which messages repeat.
		return spec.Chart{}, diag.Errorf(diag.Position{}, "the chart's URL has a query, which would end up in platen.lock").
			WithHint("remove it, and name environment variables with %s", s.remote.AccessNames().Credentials())
	}
	slash := strings.LastIndexByte(text, '/')
	repo, name, version := text[:max(slash, 0)], text[slash+1:], ""
	if i := strings.IndexAny(name, "@:"); i >= 0 {
		name, version = name[:i], name[i+1:]
	}
	if url, found := s.remote.Alias(repo); found {
		repo = url
	}
	if !strings.Contains(repo, "://") || name == "" || strings.HasSuffix(name, ".tgz") {
		return spec.Chart{}, diag.Errorf(diag.Position{}, "--chart names neither a chart in a repository nor a folder or file").
			WithHint("write https://REPOSITORY/NAME, oci://REGISTRY/PATH/NAME or HELM-REPO/NAME, each with an optional @VERSION, or a path")
	}
	// An OCI tag has _ for +, and no version has an _.
	version = strings.ReplaceAll(version, "_", "+")
	wanted, err := s.newRequest(repo, name, "*", access)
	if err == nil && version == "" {
		var versions []string
		versions, err = s.versions(ctx, wanted)
		if version = latest(versions); err == nil && version == "" {
			err = diag.Errorf(diag.Position{}, "%s has no version of %s", wanted.Repo, name)
		}
	}
	return spec.Chart{Repo: wanted.Repo, Name: name, Version: spec.Text{Value: version}, Access: access}, err
}
