package spec

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
)

// Reference holds the readings of a URL in one of Kustomize's spellings, the likelier
// one first. Some URLs could be a file as well as a folder in a git repository.
type Reference []Remote

// defaultRef stands for a repository's default branch.
const defaultRef = "HEAD"

// IsReference reports whether text is a URL in one of Kustomize's spellings.
func IsReference(text string) bool {
	address, _, _ := strings.Cut(withScheme(text), "?")
	return IsURL(address) || scpPattern.MatchString(address)
}

// withScheme spells out the short forms that Kustomize allows.
func withScheme(text string) string {
	text, _ = cutPrefixFold(text, "git::")
	for _, start := range []string{"github.com/", "github.com:"} {
		if rest, found := cutPrefixFold(text, start); found {
			return "https://github.com/" + rest
		}
	}
	for _, start := range []string{"git@github.com/", "ssh://git@github.com:"} {
		rest, found := cutPrefixFold(text, start)
		hasPort := strings.HasPrefix(rest, "22/")
		if found && !hasPort {
			return "git@github.com:" + rest
		}
	}
	return text
}

func cutPrefixFold(text, prefix string) (rest string, found bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}

// ParseReference reads a URL that is written at a position.
func ParseReference(text string, at diag.Position) (Reference, error) {
	address, rawQuery, _ := strings.Cut(withScheme(text), "?")
	// What cannot be read of a query is no ref, and stays part of a file's URL.
	query, _ := url.ParseQuery(rawQuery)
	ref := cmp.Or(query.Get("ref"), query.Get("version"))
	repository, within, isMarked := splitRepository(address)

	git := Remote{Ref: cmp.Or(ref, defaultRef), Position: at}
	var urlErr, pathErr error
	git.URL, urlErr = NormalizeGitURL(repository)
	git.Path, pathErr = CleanGitPath(within)
	gitErr := cmp.Or(urlErr, pathErr)
	isWeb := strings.HasPrefix(strings.ToLower(text), "http") && IsURL(text)
	if isMarked || !isWeb {
		return Reference{git}, gitErr
	}

	fileURL, err := NormalizeFileURL(text)
	file := Remote{URL: fileURL, Position: at}
	isData := slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(address))
	switch {
	case err != nil || gitErr != nil || isData:
		return Reference{file}, err
	case ref != "":
		return Reference{git, file}, nil
	}
	return Reference{file, git}, nil
}

// splitRepository splits an address without a query into a git repository and a path
// within it. isMarked is false if nothing in the address shows where the repository
// ends. Kustomize then takes the first two segments, as in HOST/OWNER/NAME.
func splitRepository(address string) (repository, within string, isMarked bool) {
	start := len(address)
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		if slash := strings.IndexByte(rest, '/'); slash >= 0 {
			start = len(scheme) + len("://") + slash + 1
		}
	} else if colon := strings.IndexByte(address, ':'); colon >= 0 {
		start = colon + 1
	}
	server, rest := address[:start], address[start:]

	// Azure DevOps has the repository's name after _git.
	if before, after, found := strings.Cut(rest, "_git/"); found {
		name, within, _ := strings.Cut(after, "/")
		return server + before + "_git/" + name, within, true
	}
	if name, within, found := strings.Cut(rest, "//"); found {
		return server + name, within, true
	}
	if name, within, found := strings.Cut(rest+"/", ".git/"); found {
		return server + name + ".git", within, true
	}
	segments := strings.Split(rest, "/")
	count := min(len(segments), 2)
	return server + strings.Join(segments[:count], "/"), strings.Join(segments[count:], "/"), false
}
