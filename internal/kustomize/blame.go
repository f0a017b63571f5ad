package kustomize

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// Kustomize does not say which line of a kustomization failed. This file finds
// the line by running Kustomize again with fewer steps.

// blame turns Kustomize's error into a problem at the first step that causes the error.
func (p *plan) blame(err error) diag.Problem {
	cause := p.cause(err)
	stepsToFail := sort.Search(len(p.steps), func(steps int) bool {
		_, err := p.run(variant{steps: steps})
		return err != nil && p.cause(err) == cause
	})
	if strings.Contains(cause, "already registered id") {
		if problem, ok := p.findRepeated(cause); ok {
			return problem
		}
	}
	if stepsToFail == 0 {
		return p.root.at.errorf(code.InvalidKustomization, "Kustomize failed: %s", cause).WithHint("`kustomize build` on the folder may say more")
	}
	return p.explain(p.steps[stepsToFail-1], cause)
}

// findRepeated returns the problem for the input that cause says is there twice.
func (p *plan) findRepeated(cause string) (diag.Problem, bool) {
	seen := map[manifest.ID]*manifest.Object{}
	for _, object := range p.inputs {
		first, repeated := seen[object.ID()]
		if repeated && strings.Contains(cause, object.Kind()+".") && strings.Contains(cause, "/"+object.Name()+".") {
			return repeatedObject(object, first), true
		}
		seen[object.ID()] = object
	}
	return diag.Problem{}, false
}

// explain words the failure of a step. Common failures get platen's own words.
func (p *plan) explain(s *step, cause string) diag.Problem {
	patchMatchesNothing := strings.HasPrefix(cause, "no resource matches strategic merge patch") && strings.Contains(cause, "no matches for")
	generatesSecret := s.field == "secretGenerator" || s.plugin["kind"] == "SecretGenerator"
	switch {
	case patchMatchesNothing:
		patch := manifest.Object{Fields: manifest.MapAt(s.patchValue())}
		return p.unmatched(s, manifest.Target{
			Group:     patch.GroupKind().Group,
			Version:   patch.Version(),
			Kind:      patch.Kind(),
			Name:      patch.Name(),
			Namespace: patch.Namespace(),
		})
	case s.field == "replicas" && strings.Contains(cause, "does not match a config"):
		hint := diag.Suggest(s.subject, p.workloadNames(), "name a Deployment, StatefulSet, ReplicaSet or ReplicationController")
		return s.at.errorf(code.UnmatchedTarget, "%s matches no workload named %q", s.label(), s.subject).WithHint("%s", hint)
	case generatesSecret && !strings.HasPrefix(cause, nameConflict):
		// The cause is left out because Kustomize quotes the secret literals in it.
		return s.at.errorf(code.InvalidKustomization, "%s is not valid", s.label()).
			WithHint("it needs a name; each literal and each line of an env file is KEY=value, and no key may repeat")
	}
	// One JSON library picks between these two wordings at random, on purpose.
	cause = strings.ReplaceAll(cause, "json: unable to ", "json: cannot ")
	return s.at.errorf(code.InvalidKustomization, "%s failed: %s", s.label(), cause).WithHint("the words after the colon are Kustomize's")
}

// workloadNames returns the names of the inputs that a replicas entry can change.
func (p *plan) workloadNames() []string {
	var names []string
	for _, object := range p.inputs {
		switch object.Kind() {
		case "Deployment", "StatefulSet", "ReplicaSet", "ReplicationController":
			names = append(names, object.Name())
		}
	}
	return names
}

// patchValue returns the data of the step's patch, or nil if the step has no patch.
func (s *step) patchValue() any {
	if s.patch == nil {
		return nil
	}
	return s.patch.Value
}

// label names the step in a message. A plugin's configuration is a whole
// document and has no path, so its kind and name are used.
func (s *step) label() string {
	if len(s.at.path) == 0 {
		return (&manifest.Object{Fields: s.plugin}).String()
	}
	return s.at.path.String()
}

// nameConflict starts the cause when a generator's behavior does not fit the
// objects that exist.
const nameConflict = "an object of that name"

// cause returns the innermost reason of an error of Kustomize. It leaves out the
// objects and configurations that Kustomize quotes, which may be secret, and the
// file names that platen made up.
func (p *plan) cause(err error) string {
	text := innermostError(err.Error())
	rewrites := []struct{ pattern, replacement string }{
		// Kustomize adds these prefixes for each kustomization and plugin on the way.
		{`(?s)^.*(recursed accumulation of path|recursed merging from path|couldn't make target for path) '[^']*': `, ""},
		{`(?s)^(accumulating resources: )?accumulation err='(.*)': [^']*$`, "$2"},
		{`(accumulating|merging) resources from '[^']*': `, ""},
		{"(?s)trouble configuring builtin \\w+ with config: `.*`: ", ""},
		// These parts print Go values or the contents of objects.
		{`(?s)merging from generator .*: id resid.ResId.*(does not exist|exists;)`, nameConflict + " $1"},
		{`(?s)(:? ?(node contents|for value |in object map|in object &|with config|\[?\{|map\[)|\n).*`, ""},
		// The user has never seen the names of the layers.
		{`[/\\]?` + layerPrefix + `[\w-]+[/\\]?`, ""},
	}
	for _, rewrite := range rewrites {
		text = regexp.MustCompile(rewrite.pattern).ReplaceAllString(text, rewrite.replacement)
	}
	text = regexp.MustCompile(attachmentPrefix+`\d+`).ReplaceAllStringFunc(text, p.shownName)
	return p.redact(strings.TrimRight(text, ": "))
}

// innermostError undoes the quoting that Kustomize adds to an error for each
// Component that the error passes through.
func innermostError(text string) string {
	for {
		_, quoted, found := strings.Cut(text, "accumulateDirectory: ")
		inner, err := strconv.Unquote(quoted)
		if !found || err != nil {
			return text
		}
		text = inner
	}
}

// shownName returns the user's name for the attachment with a made-up name.
func (p *plan) shownName(madeUp string) string {
	i, err := strconv.Atoi(strings.TrimPrefix(madeUp, attachmentPrefix))
	if err != nil || i >= len(p.attachments) {
		return madeUp
	}
	return p.attachments[i].shown
}

// minRedactedLength is the length of the shortest value that redact hides.
// Shorter values occur inside ordinary words, and hiding them garbles the message.
const minRedactedLength = 4

// redact hides the values of the plan's Secrets wherever they occur in text.
func (p *plan) redact(text string) string {
	var values []string
	for _, object := range p.inputs {
		if !manifest.HoldsSecrets(object.Fields) {
			continue
		}
		for _, field := range manifest.SecretFields() {
			for _, value := range manifest.MapAt(object.Fields, field) {
				values = append(values, fmt.Sprint(value))
			}
		}
	}
	// The longest value goes first, because it may contain a shorter value.
	slices.SortFunc(values, func(a, b string) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b))
	})
	for _, value := range values {
		if len(value) >= minRedactedLength {
			text = strings.ReplaceAll(text, value, "***")
		}
	}
	return text
}
