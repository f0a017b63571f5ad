package spec

import (
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Chart names a chart in the repository (Path), in git (Git) or in a chart repository (the rest).
type Chart struct {
	// Path is from the root.
	Path       Text
	Git        Remote
	Repo, Name string
	Version    Text
	Access     RepositoryAccess
	// VersionAs, if set, is the version that templates see.
	VersionAs string
	// Patches are paths from the root.
	Patches []Text
	// KeepsPayloads gives templates the files of a local chart with the line ends that git is told to keep.
	KeepsPayloads bool
	Position      diag.Position
}

// RepositoryAccess says how to reach a chart repository.
type RepositoryAccess struct {
	UsernameEnv, PasswordEnv string
	// CAFile is a path from the root.
	CAFile    string
	PlainHTTP bool
}

// AccessNames is what hints call the settings of a RepositoryAccess. A command
// that takes the settings as flags passes its flags' names.
type AccessNames struct{ UsernameEnv, PasswordEnv, CAFile, PlainHTTP string }

// AccessFields returns the settings as the user writes them in CUE.
func AccessFields() AccessNames {
	return AccessNames{UsernameEnv: "usernameEnv", PasswordEnv: "passwordEnv", CAFile: "caFile", PlainHTTP: "plainHTTP: true"}
}

// Credentials names the two settings that make up a login.
func (n AccessNames) Credentials() string { return n.UsernameEnv + " and " + n.PasswordEnv }

// NormalizeRepository returns the one spelling of a chart repository's URL. Its
// errors do not repeat the text, which may hold a password.
func NormalizeRepository(text string) (string, error) {
	return NormalizeRepositoryWith(text, AccessFields())
}

// NormalizeRepositoryWith is NormalizeRepository with hints that use names.
func NormalizeRepositoryWith(text string, names AccessNames) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || u.Hostname() == "" || !slices.Contains([]string{"https", "http", "oci"}, u.Scheme):
		return "", diag.Errorf(code.InvalidSetting, diag.Position{}, "the repository is not a URL that starts with https://, http:// or oci://")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@"):
		return "", diag.Errorf(code.InvalidSetting, diag.Position{}, "the repository's URL has a user, a password or a query, which would end up in platen.lock").
			WithHint("remove it, and name environment variables with %s", names.Credentials())
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	if u.Scheme != "oci" {
		path = strings.TrimSuffix(path, "/index.yaml")
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + path, nil
}

// RepositoryWithin reports whether a normalized URL is prefix or lies below it.
// Only whole segments count, so one host never gets another's credentials.
func RepositoryWithin(url, prefix string) bool { return strings.HasPrefix(url+"/", prefix+"/") }

// IsVariableName reports whether text can name an environment variable.
func IsVariableName(text string) bool { return len(content.IsCIdentifier(text)) == 0 }
