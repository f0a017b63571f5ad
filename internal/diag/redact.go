package diag

import (
	"regexp"
	"strings"
)

var (
	word = regexp.MustCompile(`\S+`)
	// digestMark starts the digest of an OCI reference. Its @ ends no user name.
	digestMark = regexp.MustCompile(`@sha(1|256|512):`)
	// plainHost is a host name or address, with or without a port, before a path.
	plainHost = regexp.MustCompile(`^(localhost|[\w-]+(\.[\w-]+)+|\[[0-9a-fA-F:]+\])(:\d+)?/`)
	// scpUser is the user in git's short form of an SSH address, user@host:path.
	scpUser = regexp.MustCompile(`[^'"/]*@`)
	query   = regexp.MustCompile(`(/[^'"?]*)\?[^'"]*`)
)

// RedactURLs removes users, passwords and queries from the URLs in text.
// Queries go because signed download links carry their secret there.
func RedactURLs(text string) string {
	return word.ReplaceAllStringFunc(text, func(address string) string {
		digest := ""
		if at := digestMark.FindStringIndex(address); at != nil {
			address, digest = address[:at[0]], address[at[0]:]
		}
		return query.ReplaceAllString(withoutUser(address)+digest, "$1")
	})
}

func withoutUser(address string) string {
	scheme, rest, isURL := strings.Cut(address, "//")
	if !isURL {
		return scpUser.ReplaceAllString(address, "")
	}
	if host := plainHost.FindString(rest); host != "" {
		// An @ after the host belongs to the path, unless the path holds another URL.
		path := rest[len(host):]
		if strings.Contains(path, "//") {
			path = withoutUser(path)
		}
		return scheme + "//" + host + path
	}
	// A password that nobody escaped may hold / and @, so the last @ ends it.
	return scheme + "//" + rest[strings.LastIndex(rest, "@")+1:]
}
