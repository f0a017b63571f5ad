// Package credential decides which servers may be sent an environment variable.
//
// A repository's files name both a server and the variable that holds its
// password, so a pull request could pair any variable with its author's server.
// The ties are therefore a setting of the environment. Every kind of source must
// read such variables through Read.
package credential

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

const (
	// HostsVariable holds the ties, such as "TOKEN=a.example.com,b.example.com USER=a.example.com".
	// While it is not set, any server may be sent any variable but the pipelines' tokens.
	HostsVariable = "PLATEN_CREDENTIAL_HOSTS"
	// NoHosts is the value of HostsVariable that lets no variable be sent.
	NoHosts = "none"
)

// PipelineTokens returns the variables that hold the tokens of the generated
// pipelines. No server that a repository's files name is ever sent one.
func PipelineTokens() []string {
	return []string{"PLATEN_PUSH_TOKEN", "PLATEN_COMMENT_TOKEN", "PLATEN_BOT_TOKEN"}
}

// Read returns the value of the named variable, for a request to server. Its
// error says why there is no value to send, in words that fit into a hint.
func Read(getenv func(string) string, name string, server *url.URL) (string, error) {
	// A secret that was stored from a file ends in a newline.
	value := strings.TrimRight(getenv(name), "\r\n")
	if value == "" {
		return "", fmt.Errorf("$%s is not set", name)
	}
	if slices.Contains(PipelineTokens(), name) {
		return "", fmt.Errorf("$%s is the pipeline's own token, which no source is sent", name)
	}
	setting := getenv(HostsVariable)
	if setting == "" {
		return value, nil
	}
	origins, err := parseTies(setting)
	if err != nil {
		return "", err
	}
	if !slices.Contains(origins[name], Origin(server)) {
		return "", fmt.Errorf("%s does not tie $%s to %s://%s", HostsVariable, name, server.Scheme, server.Host)
	}
	return value, nil
}

// CheckSetting reports a mistake in HostsVariable. After such a mistake, Read returns no value.
func CheckSetting(getenv func(string) string) error {
	_, err := parseTies(getenv(HostsVariable))
	return err
}

// CloseEmptySetting returns env with NoHosts in place of an empty HostsVariable.
// A CI system expands a missing setting to "", and that must not lift every tie.
func CloseEmptySetting(env []string) []string {
	env = slices.Clone(env)
	for i, entry := range env {
		if entry == HostsVariable+"=" {
			env[i] += NoHosts
		}
	}
	return env
}

// parseTies returns the origins that each variable may be sent to.
func parseTies(setting string) (map[string][]string, error) {
	origins := map[string][]string{}
	if strings.TrimSpace(setting) == NoHosts {
		return origins, nil
	}
	for i, entry := range strings.Fields(setting) {
		name, hosts, _ := strings.Cut(entry, "=")
		for host := range strings.SplitSeq(hosts, ",") {
			server, isValid := parseHost(host)
			if !isValid || !spec.IsVariableName(name) {
				// The entry is not quoted, because the user may have written the secret itself.
				return nil, diag.Errorf(code.Usage, diag.Position{}, "entry %d of %s is not VARIABLE=HOST", i+1, HostsVariable).
					WithHint("write such as TOKEN=charts.example.com,other.example.com:8443, with no path or *, and a space before the next variable")
			}
			origins[name] = append(origins[name], Origin(server))
		}
	}
	return origins, nil
}

// parseHost reads [http://|https://]HOST[:PORT]. The default is HTTPS, so that a
// change to the repository cannot have a variable sent without encryption.
func parseHost(text string) (server *url.URL, isValid bool) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	text = strings.TrimSuffix(text, "/")
	server, err := url.Parse(text)
	if err != nil {
		return nil, false
	}
	isWeb := server.Scheme == "https" || server.Scheme == "http"
	isOnlyHost := server.Hostname() != "" && text == server.Scheme+"://"+server.Host
	return server, isWeb && isOnlyHost && !strings.ContainsAny(server.Host, "*=")
}

// Origin returns a URL's scheme, host and port, in one spelling.
func Origin(u *url.URL) string {
	defaultPorts := map[string]string{"http": "80", "https": "443"}
	port := cmp.Or(u.Port(), defaultPorts[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}
