package spec

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Remote is a file or folder in a git repository, or a file at a URL.
type Remote struct {
	// URL comes from NormalizeGitURL or NormalizeFileURL.
	URL string
	// Ref is a tag, a branch or a commit. It is empty for a file at a URL.
	Ref string
	// Path is from the top of the git repository, which is ".".
	Path   string
	Access RepositoryAccess
	// Position is where the version is written: the ref, or else the URL.
	Position diag.Position
}

// IsGit reports whether r is in a git repository.
func (r Remote) IsGit() bool { return r.Ref != "" }

var (
	commitPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// scpPattern is git's short spelling of an SSH address: user@host:path.
	scpPattern = regexp.MustCompile(`^([\w][\w.-]*)@([\w][\w.-]*):([^\s?#@]+)$`)
)

// IsCommit reports whether text is the full name of a git commit.
func IsCommit(text string) bool { return commitPattern.MatchString(text) }

// IsURL reports whether an entry that may be a path is a URL instead.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// ParseGitURL reads the address of a git repository. For user@host:path it returns
// an ssh URL whose path may lack the first slash. Its errors do not repeat the
// text, which may hold a password.
func ParseGitURL(text string) (*url.URL, error) {
	if match := scpPattern.FindStringSubmatch(text); match != nil {
		return &url.URL{Scheme: "ssh", User: url.User(match[1]), Host: match[2], Path: match[3]}, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"https", "http", "ssh", "git"}, u.Scheme) {
		return nil, diag.Errorf(code.InvalidSetting, diag.Position{}, "the git repository is not a URL that starts with https://, http://, ssh:// or git://, nor USER@HOST:PATH")
	}
	// Git's own protocol sends the path as it is, to whatever listens at that port.
	if strings.ContainsFunc(u.Path, unicode.IsControl) {
		return nil, diag.Errorf(code.InvalidSetting, diag.Position{}, "the git repository's URL has a control character")
	}
	_, hasPassword := u.User.Password()
	if hasPassword || u.User != nil && u.Scheme != "ssh" {
		return nil, loginInURL()
	}
	if u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "//") {
		return nil, diag.Errorf(code.InvalidSetting, diag.Position{}, "the git repository's URL has a query, a fragment or a //").
			WithHint("write the URL that `git clone` takes, and give ref and path beside it")
	}
	return u, nil
}

func loginInURL() error {
	return diag.Errorf(code.InvalidSetting, diag.Position{}, "the URL has a user or a password, which would end up in platen.lock").
		WithHint("remove it, and name environment variables under `repositories` in the platform")
}

// NormalizeGitURL returns the one spelling of a git repository's address. A last
// .git stays as it is written, because some servers need it and others refuse it.
func NormalizeGitURL(text string) (string, error) {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	u, err := ParseGitURL(text)
	if err != nil {
		return "", err
	}
	if !IsURL(text) {
		return u.User.Username() + "@" + strings.ToLower(u.Host) + ":" + u.Path, nil
	}
	u.Host = strings.ToLower(u.Host)
	return u.String(), nil
}

// NormalizeFileURL returns the one spelling of a file's URL. Its errors do not
// repeat the text, which may hold a password.
func NormalizeFileURL(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", diag.Errorf(code.InvalidSetting, diag.Position{}, "this is not a URL that starts with https:// or http://")
	}
	if u.User != nil {
		return "", loginInURL()
	}
	u.Host = strings.ToLower(u.Host)
	// A fragment is never sent to the server.
	u.Fragment = ""
	return u.String(), nil
}

// CleanGitPath returns the one spelling of a path within a git repository.
func CleanGitPath(text string) (string, error) {
	clean := path.Clean(strings.TrimLeft(text, "/"))
	if clean == ".." || strings.HasPrefix(clean, "../") || strings.Contains(clean, `\`) {
		return "", diag.Errorf(code.InvalidPath, diag.Position{}, "the path %q is not within the git repository", text).
			WithHint("write it from the top of that repository, with /")
	}
	return clean, nil
}
