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
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Kustomize says neither which line failed nor which set a field. Both are found
// by running it again with fewer steps, which only a report has to wait for.

// blame turns Kustomize's error into a problem at the first step that causes it.
func (p *plan) blame(err error) diag.Problem {
	cause := p.cause(err)
	needed := sort.Search(len(p.steps), func(steps int) bool {
		_, err := p.run(variant{steps: steps})
		return err != nil && p.cause(err) == cause
	})
	if strings.Contains(cause, "already registered id") {
		if problem, ok := p.findRepeated(cause); ok {
			return problem
		}
	}
	if needed == 0 {
		return p.root.at.errorf("Kustomize failed: %s", cause).WithHint("`kustomize build` on the folder may say more")
	}
	return p.explain(p.steps[needed-1], cause)
}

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

func (p *plan) explain(s *step, cause string) diag.Problem {
	switch {
	case strings.HasPrefix(cause, "no resource matches strategic merge patch") && strings.Contains(cause, "no matches for"):
		patch := manifest.Object{Fields: asMap(s.document())}
		target := manifest.Target{Group: patch.GroupKind().Group, Version: patch.Version(), Kind: patch.Kind(), Name: patch.Name(), Namespace: patch.Namespace()}
		return p.unmatched(s, target)
	case s.field == "replicas" && strings.Contains(cause, "does not match a config"):
		var names []string
		for _, object := range p.inputs {
			if slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, object.Kind()) {
				names = append(names, object.Name())
			}
		}
		return s.at.errorf("%s matches no workload named %q", s.label(), s.subject).
			WithHint("%s", diag.Suggest(s.subject, names, "name a Deployment, StatefulSet, ReplicaSet or ReplicationController"))
	case (s.field == "secretGenerator" || s.plugin["kind"] == "SecretGenerator") && !strings.HasPrefix(cause, "an object of that name"):
		return s.at.errorf("%s is not valid", s.label()).
			WithHint("it needs a name; each literal and each line of an env file is KEY=value, and no key may repeat")
	}
	// One JSON library picks between these two wordings at random, on purpose.
	cause = strings.ReplaceAll(cause, "json: unable to ", "json: cannot ")
	return s.at.errorf("%s failed: %s", s.label(), cause).WithHint("the words after the colon are Kustomize's")
}

func (s *step) document() any {
	if s.patch == nil {
		return nil
	}
	return s.patch.Value
}

// label names the step in a message.
func (s *step) label() string {
	if len(s.at.path) == 0 {
		return (&manifest.Object{Fields: s.plugin}).String()
	}
	return s.at.path.String()
}

// cause returns the heart of an error, without the objects and configurations
// that Kustomize quotes, which may be secret, and without made-up names.
func (p *plan) cause(err error) string {
	text := err.Error()
	for {
		_, quoted, ok := strings.Cut(text, "accumulateDirectory: ")
		inner, err := strconv.Unquote(quoted)
		if !ok || err != nil {
			break
		}
		text = inner
	}
	for _, rule := range [][2]string{
		{`(?s)^.*(recursed accumulation of path|recursed merging from path|couldn't make target for path) '[^']*': `, ""},
		{`(?s)^(accumulating resources: )?accumulation err='(.*)': [^']*$`, "$2"},
		{`(accumulating|merging) resources from '[^']*': `, ""},
		{"(?s)trouble configuring builtin \\w+ with config: `.*`: ", ""},
		{`(?s)merging from generator .*: id resid.ResId.*(does not exist|exists;)`, "an object of that name $1"},
		{`(?s)(:? ?(node contents|for value |in object map|in object &|with config|\[?\{|map\[)|\n).*`, ""},
		{`[/\\]?` + layerPrefix + `[\w-]+[/\\]?`, ""},
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	text = regexp.MustCompile(attachmentPrefix+`\d+`).ReplaceAllStringFunc(text, func(name string) string {
		if i, err := strconv.Atoi(strings.TrimPrefix(name, attachmentPrefix)); err == nil && i < len(p.attachments) {
			return p.attachments[i].shown
		}
		return name
	})
	return p.redact(strings.TrimRight(text, ": "))
}

// redact hides the values of Secrets, wherever in its words Kustomize puts them.
func (p *plan) redact(text string) string {
	var values []string
	for _, object := range p.inputs {
		for _, field := range []string{"data", "stringData"} {
			if object.Kind() == "Secret" {
				for _, value := range asMap(object.Fields[field]) {
					values = append(values, fmt.Sprint(value))
				}
			}
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	for _, value := range values {
		// Hiding a shorter one would only garble the words.
		if len(value) >= 4 {
			text = strings.ReplaceAll(text, value, "***")
		}
	}
	return text
}

// after returns the objects by token once so many steps have run, or nil if
// Kustomize cannot stop there.
func (p *plan) after(steps int) map[string]map[string]any {
	return p.stages.Do(steps, func() map[string]map[string]any {
		results, _ := p.results(variant{steps: steps})
		objects := make(map[string]map[string]any, len(results))
		for _, result := range results {
			objects[result.token] = result.fields
		}
		return objects
	})
}

// locate finds the last step that changed a field of a result.
func (p *plan) locate(result built, path manifest.Path) diag.Position {
	final, _ := path.Get(result.fields)
	for i, s := range slices.Backward(p.steps) {
		if i > 0 {
			before, ok := p.after(i)[result.token]
			if was, _ := path.Follow(result.fields, before).Get(before); !ok || manifest.Equal(was, final) {
				continue
			}
		}
		return s.position(path, result.fields)
	}
	return p.root.at.position()
}

// position returns the line of the step, or of its patch, that sets a field.
func (s *step) position(path manifest.Path, fields map[string]any) diag.Position {
	switch patch := s.document().(type) {
	case map[string]any:
		return s.patch.Locate(followInPatch(path, fields, patch))
	case []any:
		operations := make([]spec.Operation, len(patch))
		for i, item := range patch {
			entry := asMap(item)
			operations[i] = spec.Operation{
				Op: asText(entry["op"]), Path: asText(entry["path"]), From: asText(entry["from"]), Position: s.patch.Locate(manifest.Path{}.Index(i)),
			}
		}
		return lastOperationOn(path, operations).Or(s.at.position())
	}
	return s.at.position()
}
