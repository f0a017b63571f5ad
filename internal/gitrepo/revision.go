package gitrepo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Commit is the full name of a commit, in hex. The zero value stands for no
// commit, whose tree is empty.
type Commit string

// Short abbreviates the name for people.
func (c Commit) Short() string { return string(c[:min(len(c), 7)]) }

func (c Commit) hash() plumbing.Hash { return plumbing.NewHash(string(c)) }

// Resolve returns the commit that a revision names: a branch, tag, other
// reference or hash, followed by any of ~N and ^N. HEAD on a branch without
// commits gives the zero Commit. For a revision that the clone lacks, the
// error says what to fetch.
func (r *Repo) Resolve(revision string) (Commit, error) {
	name, steps := splitRevision(revision)
	if strings.Trim(steps, "~^0123456789") != "" || plumbing.NewTagReferenceName(name).Validate() != nil {
		return "", diag.Errorf(code.UnknownRevision, diag.Position{}, "cannot read the git revision %q", revision).
			WithHint("give a branch, a tag or a commit, with ~N or ^N after it if need be")
	}
	hash, found, err := r.lookup(name)
	switch {
	case err != nil:
		return "", err
	case !found && name == "HEAD" && steps == "":
		return "", nil
	case !found:
		return "", r.unknownRevision(name)
	}
	commit, err := r.commit(hash)
	if err == nil {
		commit, err = r.walkBack(commit, steps)
	}
	switch {
	case errors.Is(err, plumbing.ErrObjectNotFound) && steps == "":
		return "", r.unknownRevision(name)
	case errors.Is(err, plumbing.ErrObjectNotFound) && r.IsShallow():
		return "", diag.Errorf(code.UnknownRevision, diag.Position{}, "this shallow clone does not reach back to %s", revision).
			WithHint("run `git fetch --unshallow`")
	case err != nil:
		return "", fmt.Errorf("git revision %s: %w", revision, err)
	}
	return Commit(commit.Hash.String()), nil
}

// splitRevision splits a revision such as main~2 into a name and the steps back from it.
func splitRevision(revision string) (name, steps string) {
	name = revision
	if i := strings.IndexAny(revision, "~^"); i >= 0 {
		name = revision[:i]
		// Tags are always followed to their commit, so these two suffixes change nothing.
		steps = strings.TrimSuffix(revision[i:], "^{commit}")
		steps = strings.TrimSuffix(steps, "^{}")
	}
	if name == "@" {
		name = "HEAD"
	}
	return name, steps
}

// lookup tries a name as a hash, a reference and a short hash, in git's own order.
func (r *Repo) lookup(name string) (hash plumbing.Hash, found bool, err error) {
	if plumbing.IsHash(name) {
		return plumbing.NewHash(name), true, nil
	}
	if name == "FETCH_HEAD" {
		data, _ := os.ReadFile(filepath.Join(r.gitDir, name))
		first, _, _ := strings.Cut(string(data), "\t")
		return plumbing.NewHash(first), plumbing.IsHash(first), nil
	}
	for _, rule := range plumbing.RefRevParseRules {
		full := fmt.Sprintf(rule, name)
		if !strings.HasPrefix(full, "refs/") && !strings.HasSuffix(full, "HEAD") {
			continue // A branch named config must not be looked up as .git/config.
		}
		ref, err := storer.ResolveReference(r.storage, plumbing.ReferenceName(full))
		if err == nil {
			return ref.Hash(), true, nil
		}
		isBareName := full == name && name != "HEAD"
		if !errors.Is(err, plumbing.ErrReferenceNotFound) && !isBareName {
			return hash, false, fmt.Errorf("cannot read the git reference %s: %w", full, err)
		}
	}
	if !isAbbreviation(name) {
		return hash, false, nil
	}
	for candidate := range r.objects.withPrefix(strings.ToLower(name)) {
		if _, err := r.commit(candidate); err != nil {
			continue
		}
		if found {
			return hash, false, fmt.Errorf("more than one commit starts with %s", name)
		}
		hash = candidate
		found = true
	}
	return hash, found, nil
}

func isAbbreviation(name string) bool {
	return len(name) >= 4 && strings.Trim(strings.ToLower(name), "0123456789abcdef") == ""
}

// commit reads a commit, or the one that a tag points to.
func (r *Repo) commit(hash plumbing.Hash) (*object.Commit, error) {
	encoded, err := r.objects.read(hash)
	if err != nil {
		return nil, err
	}
	switch encoded.Type() {
	case plumbing.CommitObject:
		commit := &object.Commit{}
		return commit, commit.Decode(encoded)
	case plumbing.TagObject:
		tag := &object.Tag{}
		if err := tag.Decode(encoded); err != nil {
			return nil, err
		}
		return r.commit(tag.Target)
	}
	return nil, fmt.Errorf("a %s, not a commit", encoded.Type())
}

// walkBack follows steps such as ~2^2. ~N is the first parent N times, and ^N is the Nth parent.
func (r *Repo) walkBack(commit *object.Commit, steps string) (_ *object.Commit, err error) {
	for steps != "" {
		rest := strings.TrimLeft(steps[1:], "0123456789")
		number := 1
		if digits := steps[1 : len(steps)-len(rest)]; digits != "" {
			number, err = strconv.Atoi(digits)
			if err != nil {
				return nil, errors.New("there is no such parent")
			}
		}
		times, parent := number, 1
		if steps[0] == '^' {
			times, parent = min(number, 1), number
		}
		for range times {
			if parent > len(commit.ParentHashes) {
				return nil, errors.New("there is no such parent")
			}
			commit, err = r.commit(commit.ParentHashes[parent-1])
			if err != nil {
				return nil, err
			}
		}
		steps = rest
	}
	return commit, nil
}

// unknownRevision returns the error for a name that the clone lacks. Its hint says what to fetch.
func (r *Repo) unknownRevision(name string) error {
	problem := diag.Errorf(code.UnknownRevision, diag.Position{}, "git knows no branch, tag or commit %q", name)
	remotes := r.config.Section("remote").Subsections
	if len(remotes) == 0 {
		return problem
	}
	branch := strings.TrimPrefix(name, "refs/remotes/")
	branch = strings.TrimPrefix(branch, "refs/heads/")
	remote := remotes[0].Name
	if r.config.Section("remote").HasSubsection("origin") {
		remote = "origin"
	}
	for _, other := range remotes {
		if rest, ok := strings.CutPrefix(branch, other.Name+"/"); ok {
			remote = other.Name
			branch = rest
			break
		}
	}
	tracking := remote + "/" + branch
	_, isTracked, _ := r.lookup(tracking)
	if isTracked && tracking != name {
		return problem.WithHint("did you mean %s?", tracking)
	}
	fetch := "git fetch "
	if r.IsShallow() {
		problem.Message += ": this clone is shallow"
		fetch += "--unshallow "
	}
	switch {
	case plumbing.IsHash(name):
		return problem.WithHint("run `%s%s %s`", fetch, remote, name)
	case tracking == name:
		return problem.WithHint("run `%s%s +refs/heads/%s:refs/remotes/%s`", fetch, remote, branch, tracking)
	}
	return problem.WithHint("for a branch, run `%s%s +refs/heads/%s:refs/remotes/%s` and name it %[4]s", fetch, remote, branch, tracking)
}
