package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// settings are what git's configuration says about a new commit.
type settings struct {
	author, committer object.Signature
	sign              bool
}

func (r *Repo) settings(ctx context.Context) (settings, error) {
	values, err := r.configValues(ctx)
	now := time.Now()
	signature := func(role string) object.Signature {
		variable := "GIT_" + strings.ToUpper(role)
		// Like git, drop what would break the commit's header.
		clean := strings.NewReplacer("<", "", ">", "", "\n", "").Replace
		return object.Signature{
			Name:  clean(cmp.Or(r.getenv(variable+"_NAME"), values[role+".name"], values["user.name"], "platen")),
			Email: clean(cmp.Or(r.getenv(variable+"_EMAIL"), values[role+".email"], values["user.email"], "platen@platen.invalid")),
			When:  now,
		}
	}
	sign, isSet := values["commit.gpgsign"]
	isOff := slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(sign))
	return settings{author: signature("author"), committer: signature("committer"), sign: isSet && !isOff}, err
}

// configValues asks the system's git if there is one, since only that follows
// includes and reads settings from the environment.
func (r *Repo) configValues(ctx context.Context) (map[string]string, error) {
	values := map[string]string{}
	if hasSystemGit() {
		listing, err := r.git(ctx, "", "config", "--list", "-z")
		if err != nil {
			return nil, fmt.Errorf("cannot read git's configuration: %w", err)
		}
		for _, entry := range splitAtNUL(listing) {
			key, value, _ := strings.Cut(entry, "\n")
			values[key] = value
		}
		return values, nil
	}
	global := config.New()
	if home := cmp.Or(r.getenv("HOME"), r.getenv("USERPROFILE")); home != "" {
		data, _ := os.ReadFile(filepath.Join(home, ".gitconfig"))
		_ = config.NewDecoder(bytes.NewReader(data)).Decode(global)
	}
	for _, section := range slices.Concat(global.Sections, r.config.Sections) {
		for _, option := range section.Options {
			values[strings.ToLower(section.Name+"."+option.Key)] = option.Value
		}
	}
	return values, nil
}
