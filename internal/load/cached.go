package load

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/mod/module"

	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// Cache keeps plain data between the runs of one build of platen.
type Cache interface {
	Store(key source.Digest, value any, tail ...[]byte)
	Load(key source.Digest, value any) (tail []byte, found bool)
}

// platformEntry is an evaluated platform in the cache. It holds only what CUE gave,
// so decoding and its checks run on a hit as on a miss.
type platformEntry struct {
	// Accesses are what the evaluation looked at, and Digest is the hash of what they found.
	Accesses source.Accesses
	Digest   source.Digest
	// Modules are those that the evaluation asked for, as PATH@VERSION.
	Modules []string
	Tags    []string
	// Requirements holds the digest of each policy's requirement, by the policy's name.
	Requirements map[string]string
	Nodes        flatNodes
}

// Surroundings returns what can change the value of any CUE package, apart from
// its tags and the files that it reads. It belongs in the key of every cached value.
func (l *Loader) Surroundings(files *source.FS) []byte {
	settings := slices.DeleteFunc(slices.Clone(l.env), func(entry string) bool {
		return !strings.HasPrefix(entry, "CUE_EXPERIMENT=") && !strings.HasPrefix(entry, "CUE_DEBUG=")
	})
	// With other dependencies, checking an old entry would fetch the modules that it read.
	return fmt.Appendf(nil, "%q %q\n", settings, l.Dependencies(files))
}

// PlatformKey returns a key for a result that depends on the platform. It covers only
// the package's own files, which is enough for two repositories, or the two sides of a
// review, not to replace each other's entries. An entry must check its other inputs itself.
func (l *Loader) PlatformKey(files *source.FS, purpose string) source.Digest {
	files = files.Tracked()
	// Errors are left to the evaluation, which reads the same files.
	entries, _ := files.ReadDir(platformDir)
	for _, entry := range entries {
		if isPackageFile(entry) {
			_, _ = files.ReadFile(path.Join(platformDir, entry.Name()))
		}
	}
	own := files.Digest(files.Accesses())
	return sha256.Sum256(fmt.Appendf(l.Surroundings(files), "%q %q %x", purpose, l.tags, own))
}

// storePlatform stores a value that was evaluated from files without a problem.
func (l *Loader) storePlatform(files *source.FS, value *platformValue, policies []spec.Policy) {
	if l.cache == nil || files.HasGaps() {
		return
	}
	e := platformEntry{Accesses: files.Accesses(), Tags: value.tags, Requirements: map[string]string{}, Nodes: flatten(value.root)}
	e.Digest = files.Digest(e.Accesses)
	for _, version := range l.modules.usedVersions() {
		e.Modules = append(e.Modules, version.String())
	}
	for _, policy := range policies {
		e.Requirements[policy.Name] = policy.Digest
	}
	l.cache.Store(l.PlatformKey(files, "platform"), e)
}

// restorePlatform returns the platform's value from the cache, if it is still right.
func (l *Loader) restorePlatform(files *source.FS) (*platformValue, bool) {
	if l.cache == nil {
		return nil, false
	}
	var e platformEntry
	if _, found := l.cache.Load(l.PlatformKey(files, "platform"), &e); !found {
		return nil, false
	}
	if files.Digest(e.Accesses) != e.Digest {
		return nil, false
	}
	// Asking for a module verifies a vendored one, and marks it for `platen charts vendor`.
	for _, name := range e.Modules {
		if _, err := l.modules.ModFile(l.modules.ctx, module.MustParseVersion(name)); err != nil {
			return nil, false
		}
	}
	files.Repeat(e.Accesses)
	return &platformValue{root: e.Nodes.tree(), tags: e.Tags, requirementOf: l.deferredRules(files, e.Requirements)}, true
}

// deferredRules stands in for ruleOf, because a requirement is a CUE value and cannot be
// stored. The platform is evaluated after all once a policy has an object to check.
func (l *Loader) deferredRules(files *source.FS, digests map[string]string) func(*node) (policyRule, error) {
	// The same files have given a value without errors. A failure is thus platen's own
	// fault, and must not let an object pass.
	policies := sync.OnceValue(func() *node {
		value, problems := l.evaluatePlatform(files.Tracked())
		if value == nil {
			panic(problems)
		}
		return value.root.get("policies")
	})
	return func(policy *node) (policyRule, error) {
		rule := sync.OnceValue(func() policyRule {
			rule, err := ruleOf(policies().get(policy.key))
			if err != nil {
				panic(err)
			}
			return rule
		})
		check := func(fields map[string]any) []spec.Violation { return rule().check(fields) }
		return policyRule{check: check, digest: digests[policy.key]}, nil
	}
}
