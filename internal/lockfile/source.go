package lockfile

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"platen.dev/platen/internal/spec"
)

// Kind says what an entry locks.
type Kind string

// An entry locks a chart's archive, the tree of a git commit, or a file at a URL.
const (
	Chart Kind = ""
	Git   Kind = "git"
	File  Kind = "url"
)

// SourceKey returns the key of a git repository at a ref, or of a file at a URL.
// The key has no path, so all folders of one repository and ref are from one commit.
func SourceKey(remote spec.Remote) Key {
	address, _, _ := strings.Cut(remote.URL, "?")
	// The colon is that of git@host:name.
	name := path.Base(strings.ReplaceAll(address, ":", "/"))
	if !remote.IsGit() {
		return Key{Kind: File, Repo: remote.URL, Name: name}
	}
	return Key{Kind: Git, Repo: remote.URL, Name: strings.TrimSuffix(name, ".git"), Version: remote.Ref}
}

// Entry returns the entry that locks the key.
func (k Key) Entry(resolved, digest string) Entry {
	return Entry{Kind: k.Kind, Repo: k.Repo, Name: k.Name, Version: k.Version, Resolved: resolved, Digest: digest}
}

// line returns the entry as the file has it.
func (e Entry) line() string {
	switch e.Kind {
	case Git:
		return fmt.Sprintf("{git: %q, ref: %q, commit: %q, digest: %q}", e.Repo, e.Version, e.Resolved, e.Digest)
	case File:
		return fmt.Sprintf("{url: %q, digest: %q}", e.Repo, e.Digest)
	}
	return fmt.Sprintf("{repo: %q, name: %q, version: %q, resolved: %q, digest: %q}", e.Repo, e.Name, e.Version, e.Resolved, e.Digest)
}

// decodeSource reads the entry of a git repository or of a URL. For any other
// node it returns the zero Entry, whose kind is Chart.
func decodeSource(node *yaml.Node) (Entry, error) {
	var fields struct{ Git, Ref, Commit, URL, Digest string }
	err := node.Decode(&fields)
	switch {
	case fields.Git != "" && (err != nil || fields.Ref == "" || !spec.IsCommit(fields.Commit)):
		return Entry{Kind: Git}, errors.New("an entry for git needs git, ref, a commit of 40 digits and digest, once each")
	case fields.Git != "":
		return SourceKey(spec.Remote{URL: fields.Git, Ref: fields.Ref}).Entry(fields.Commit, fields.Digest), nil
	case fields.URL != "":
		return SourceKey(spec.Remote{URL: fields.URL}).Entry("", fields.Digest), nil
	}
	return Entry{}, nil
}
