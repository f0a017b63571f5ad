package charts

import (
	"context"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// Reference reads a remote chart as it is named on a command line: a URL or the
// name of one of Helm's repositories, then /NAME, then @VERSION or :VERSION.
// Without a version it asks the repository for the latest.
func (s *Store) Reference(ctx context.Context, text string, access spec.RepositoryAccess) (spec.Chart, error) {
	if strings.Contains(text, "?") {
		// A query can hold a secret. It would be read as part of the name or the
		// version, and messages repeat those.
		return spec.Chart{}, diag.Errorf(code.Usage, diag.Position{}, "the chart's URL has a query, which would end up in platen.lock").
			WithHint("remove it, and name environment variables with %s", s.client.AccessNames().Credentials())
	}
	repo, name, version := splitReference(text)
	if url, found := s.client.Alias(repo); found {
		repo = url
	}
	if !strings.Contains(repo, "://") || name == "" || strings.HasSuffix(name, ".tgz") {
		return spec.Chart{}, diag.Errorf(code.Usage, diag.Position{}, "--chart names neither a chart in a repository nor a folder or file").
			WithHint("write https://REPOSITORY/NAME, oci://REGISTRY/PATH/NAME or HELM-REPO/NAME, each with an optional @VERSION, or a path")
	}
	// An OCI tag has _ for +, and no version has an _.
	version = strings.ReplaceAll(version, "_", "+")
	wanted, err := s.newRequest(repo, name, "*", access)
	if err == nil && version == "" {
		version, err = s.latestVersion(ctx, wanted)
	}
	return spec.Chart{Repo: wanted.Repo, Name: name, Version: spec.Text{Value: version}, Access: access}, err
}

// splitReference splits REPO/NAME@VERSION or REPO/NAME:VERSION. Missing parts are empty.
func splitReference(text string) (repo, name, version string) {
	name = text
	if slash := strings.LastIndexByte(text, '/'); slash >= 0 {
		repo = text[:slash]
		name = text[slash+1:]
	}
	if mark := strings.IndexAny(name, "@:"); mark >= 0 {
		version = name[mark+1:]
		name = name[:mark]
	}
	return repo, name, version
}

func (s *Store) latestVersion(ctx context.Context, r request) (string, error) {
	versions, err := s.versions(ctx, r)
	if err != nil {
		return "", err
	}
	version := latest(versions)
	if version == "" {
		return "", diag.Errorf(code.NotFound, diag.Position{}, "%s has no version of %s", r.Repo, r.Name)
	}
	return version, nil
}
