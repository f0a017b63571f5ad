package fluxtree

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/substitute"
)

// placeholder is a variable that nothing uses. Without any variable, not even a default is filled in.
const placeholder = "UNUSED"

// substitute replaces the variables in a group's objects. If git lacks one that
// an object uses, that object is left as it is built, and the group stays.
func (t *Tree) substitute(g *group) {
	var secretSource func(name string) string
	g.variables, secretSource = t.variablesOf(g)
	for _, o := range g.objects {
		if o.HasSOPS() || substitute.IsExempt(o.Object) {
			continue
		}
		reason := ""
		for _, name := range namesIn(string(manifest.AppendYAML(nil, o.Fields))) {
			if from := secretSource(name); from != "" {
				reason = fmt.Sprintf("it uses the variable %s, which may come from %s", name, from)
			}
		}
		replaced, problems := g.variables.Object(o.Object)
		if reason == "" && problems.HasErrors() {
			reason = reasonOf(problems)
		}
		if reason == "" {
			o.Object = replaced
		}
		o.isInexact = reason != ""
		g.stays = cmp.Or(g.stays, reason)
	}
}

// variablesOf returns the variables of a group that git has. The function names
// the place outside git from which a variable may come, or returns "".
func (t *Tree) variablesOf(g *group) (substitute.Variables, func(name string) string) {
	given := g.spec.PostBuild
	variables := substitute.Variables{}
	// secret holds the keys whose values cannot be written down. unseen names the last source that is not in git at all,
	// which may have any variable that no later source has.
	secret := map[string]string{}
	unseen := ""
	for _, from := range given.SubstituteFrom {
		id := from.in(g.Namespace())
		o := t.objects[id]
		switch {
		case o == nil:
			unseen = "the " + id.String() + ", which is not in git"
			clear(variables)
		case o.IsSecret() || o.HasSOPS() || o.isInexact || o.group.automated != "":
			for _, field := range manifest.SecretFields() {
				for name := range manifest.MapAt(o.Fields, field) {
					secret[name] = "the " + id.String()
					delete(variables, name)
				}
			}
		default:
			for name, value := range manifest.MapAt(o.Fields, "data") {
				variables[name] = spec.Text{Value: fmt.Sprint(value)}
			}
		}
	}
	for name, value := range given.Substitute {
		variables[name] = spec.Text{Value: value}
	}
	isActive := given.SubstituteStrategy == "Always" || unseen != "" || len(secret) > 0
	if isActive && len(variables) == 0 {
		variables[placeholder] = spec.Text{}
	}
	return variables, func(name string) string {
		if _, isKnown := variables[name]; isKnown {
			return ""
		}
		if secret[name] != "" {
			return secret[name]
		}
		return unseen
	}
}

var expression = regexp.MustCompile(`\$\$|\$\{#?([A-Za-z_]\w*)`)

// namesIn returns the names of the variables that text uses.
func namesIn(text string) []string {
	var names []string
	for _, match := range expression.FindAllStringSubmatch(text, -1) {
		if match[1] != "" {
			names = append(names, match[1])
		}
	}
	return names
}

// neededFor returns as few of the variables as give the same result for the texts.
func neededFor(variables substitute.Variables, texts ...[]byte) substitute.Variables {
	needed := substitute.Variables{}
	hasExpression := false
	for _, text := range texts {
		hasExpression = hasExpression || expression.Match(text)
		for _, name := range namesIn(string(text)) {
			if value, isSet := variables[name]; isSet {
				needed[name] = value
			}
		}
	}
	if hasExpression && len(needed) == 0 && len(variables) > 0 {
		needed[placeholder] = spec.Text{}
	}
	return needed
}

// namePattern returns the regular expression by which a Kustomize patch picks an object
// with this name. It has no $, since a parent Kustomization may substitute in it.
func namePattern(name string) string {
	parts := regexp.MustCompile(`\$\{[^}]*\}|\*`).Split(name, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	return strings.Join(parts, ".*")
}
