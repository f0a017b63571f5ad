package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Remote is another repository. It is reached through the system's git, which
// alone knows every place where users and CI systems keep a login.
type Remote struct {
	repo *Repo
	// name is a configured remote or a URL.
	name string
	// fetched are the commits that the clone is known to have, with their trees.
	fetched []Commit
}

// Remote returns the remote with a name or URL, without contacting it.
func (r *Repo) Remote(name string) (*Remote, error) {
	if name == "" || strings.HasPrefix(name, "-") {
		return nil, fmt.Errorf("%q is neither the name nor the URL of a git remote", diag.RedactURLs(name))
	}
	if !hasSystemGit() {
		return nil, diag.Errorf(code.GitFailed, diag.Position{}, "reaching a remote needs git, which is not on the PATH").
			WithHint("install git; platen uses it for your credentials and settings")
	}
	return &Remote{repo: r, name: name}, nil
}

// String names the remote, without any login.
func (r *Remote) String() string { return diag.RedactURLs(r.name) }

// RemoteURL returns the address of a configured remote, or "". Any login is
// removed, except for the user name of an SSH address.
func (r *Repo) RemoteURL(name string) string {
	address := name
	if remotes := r.config.Section("remote"); remotes.HasSubsection(name) {
		address = remotes.Subsection(name).Option("url")
	} else if !strings.Contains(name, ":") {
		return ""
	}
	sshWithoutPassword := regexp.MustCompile(`^(ssh://)?[^:/@]+@[^@]*$`)
	if sshWithoutPassword.MatchString(address) {
		return address
	}
	return diag.RedactURLs(address)
}

func (r *Remote) failure(verb string, err error) error {
	if _, ok := errors.AsType[*gitFailure](err); !ok {
		return err
	}
	problem := diag.Errorf(code.GitFailed, diag.Position{}, "cannot %s %s: %s", verb, r, err)
	refusedLogin := regexp.MustCompile(`Authentication failed|could not read (Username|Password)|error: 40[13]|Permission denied`)
	if refusedLogin.MatchString(problem.Message) {
		return problem.WithHint("platen logs in as git does; in CI, the job's token needs the right to push")
	}
	return problem
}

// Tips returns the commits of those references that the remote has, by their full names.
func (r *Remote) Tips(ctx context.Context, refs ...string) (map[string]Commit, error) {
	listing, err := r.repo.git(ctx, "", append([]string{"ls-remote", "--", r.name}, refs...)...)
	if err != nil {
		return nil, r.failure("read", err)
	}
	tips := map[string]Commit{}
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		if len(fields) == 2 && slices.Contains(refs, fields[1]) {
			tips[fields[1]] = Commit(fields[0])
		}
	}
	return tips, nil
}

// DefaultBranch returns the branch that the remote's HEAD names, or "" if there is none.
func (r *Remote) DefaultBranch(ctx context.Context) (string, error) {
	listing, err := r.repo.git(ctx, "", "ls-remote", "--symref", "--", r.name, "HEAD")
	if err != nil {
		return "", r.failure("read", err)
	}
	headLine := regexp.MustCompile(`(?m)^ref: refs/heads/(\S+)\tHEAD$`)
	if match := headLine.FindStringSubmatch(listing); match != nil {
		return match[1], nil
	}
	return "", nil
}

// MarkFetched notes commits that a local reference holds, so that Fetch skips them.
func (r *Remote) MarkFetched(commits ...Commit) {
	for _, commit := range commits {
		if commit != "" && !slices.Contains(r.fetched, commit) {
			r.fetched = append(r.fetched, commit)
		}
	}
}

// Fetch gets commits, and moves no reference. With tipsOnly, a clone that is
// shallow already is spared their history.
func (r *Remote) Fetch(ctx context.Context, tipsOnly bool, commits ...Commit) error {
	var wanted []string
	for _, commit := range commits {
		if commit != "" && !slices.Contains(r.fetched, commit) {
			wanted = append(wanted, string(commit))
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	// unpackLimit keeps the objects in a pack, which arrives whole or not at all.
	// An interrupted fetch of loose objects could leave a commit without its trees.
	args := []string{"-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no"}
	if tipsOnly && r.repo.IsShallow() {
		args = append(args, "--depth=1")
	}
	for _, commit := range r.fetched {
		args = append(args, "--negotiation-tip="+string(commit))
	}
	_, err := r.repo.git(ctx, "", slices.Concat(args, []string{"--", r.name}, wanted)...)
	r.repo.objects.reset()
	if err != nil {
		return r.failure("fetch from", err)
	}
	r.MarkFetched(commits...)
	return nil
}

// Update asks a remote to move a reference forward.
type Update struct {
	Ref string
	To  Commit
}

// Rejection is a push that reached the remote, and that it did not take.
type Rejection struct {
	diag.Problem
	// IsRace is set if a reference had moved, or another push held its lock.
	IsRace bool
}

func (r *Rejection) Unwrap() error { return r.Problem }

// Push makes all of the updates or none, and never forces one. With atomic it
// fails on a server that cannot promise that, even for a single update.
func (r *Remote) Push(ctx context.Context, atomic bool, updates ...Update) error {
	args := []string{"push", "--porcelain", "--no-follow-tags"}
	if atomic {
		args = append(args, "--atomic")
	}
	args = append(args, "--", r.name)
	for _, update := range updates {
		args = append(args, string(update.To)+":"+update.Ref)
	}
	report, err := r.repo.git(ctx, "", args...)
	failure, ok := errors.AsType[*gitFailure](err)
	if !ok {
		return err
	}
	var reasons []string
	rejectedLine := regexp.MustCompile(`(?m)^!\t\S+\t\[(?:remote )?rejected\] \((.*)\)`)
	for _, match := range rejectedLine.FindAllStringSubmatch(report, -1) {
		reasons = append(reasons, diag.RedactURLs(match[1]))
	}
	if strings.Contains(failure.stderr, "does not support --atomic") {
		reasons = append(reasons, "it takes no atomic push")
	}
	if len(reasons) == 0 {
		return r.failure("push to", err)
	}
	reason := strings.Join(slices.Compact(reasons), "; ")
	isRace := regexp.MustCompile(`fetch first|non-fast-forward|failed to (update ref|lock)|cannot lock|transaction failed|incorrect old value|reference already exists`)
	return &Rejection{
		Problem: diag.Errorf(code.GitFailed, diag.Position{}, "%s rejected the push: %s", r, reason).WithHint("%s", remoteLines(failure.stderr)),
		IsRace:  isRace.MatchString(reason),
	}
}

// remoteLines returns what the server's hooks said.
func remoteLines(stderr string) string {
	var lines []string
	for line := range strings.Lines(stderr) {
		text, isFromServer := strings.CutPrefix(line, "remote:")
		text = strings.TrimSpace(text)
		if isFromServer && text != "" && len(lines) < 10 {
			lines = append(lines, "remote: "+diag.RedactURLs(text))
		}
	}
	return strings.Join(lines, "\n")
}
