package kustomize

import (
	"slices"

	"sigs.k8s.io/kustomize/api/filters/refvar"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// variable is an entry of vars. Kustomize prints a deprecation notice for vars,
// so platen hides them from Kustomize and fills them in after the build.
type variable struct {
	types.Var
	at    site
	layer *layer
	// steps is how many steps had run when the variable was declared.
	steps int
}

func (p *plan) addVars(l *layer, entries []any) {
	for i, entry := range entries {
		v := variable{at: l.at.key("vars").index(i), layer: l, steps: len(p.steps)}
		if decodeInto(&v.Var, entry) != nil {
			continue
		}
		v.Defaulting()
		if slices.ContainsFunc(p.vars, func(other variable) bool { return other.Name == v.Name }) {
			p.problems.Add(v.at.errorf(code.InvalidKustomization, "the var %s is declared twice", v.Name).WithHint("vars are shared by the whole build; use replacements"))
		}
		p.vars = append(p.vars, v)
	}
}

// addVarFields takes the places for variables from a file under configurations.
func (p *plan) addVarFields(documents []manifest.Document) {
	for _, document := range documents {
		var fields []types.FieldSpec
		if decodeInto(&fields, manifest.Dig(document.Value, "varReference")) == nil {
			p.varFields = append(p.varFields, fields...)
		}
	}
}

// defaultVarFields are the places in which Kustomize fills in variables.
func defaultVarFields() (fields []types.FieldSpec) {
	add := func(kind, prefix string, paths ...string) {
		for _, path := range paths {
			field := types.FieldSpec{Path: prefix + path}
			field.Kind = kind
			fields = append(fields, field)
		}
	}
	const template = "spec/template/spec/"
	pods := map[string]string{
		"Pod":         "spec/",
		"CronJob":     "spec/jobTemplate/" + template,
		"DaemonSet":   template,
		"Deployment":  template,
		"Job":         template,
		"ReplicaSet":  template,
		"StatefulSet": template,
	}
	for _, kind := range sortedKeys(pods) {
		for _, list := range []string{"containers/", "initContainers/"} {
			add(kind, pods[kind]+list, "args", "command", "env/value", "volumeMounts/mountPath")
		}
		add(kind, pods[kind], "volumes/nfs/server")
	}
	add("", "metadata/", "labels", "annotations")
	add("Deployment", "spec/", "template/metadata/annotations")
	add("Ingress", "spec/", "rules/host", "tls/hosts", "tls/secretName")
	add("PersistentVolume", "spec/", "nfs/server")
	add("Service", "spec/ports/", "port", "targetPort")
	add("StatefulSet", "spec/", "volumeClaimTemplates/spec/nfs/server")
	return fields
}

// expandVars replaces each $(NAME) in the results with the variable's value.
func (p *plan) expandVars(results []built) {
	if len(p.vars) == 0 {
		return
	}
	values := map[string]any{}
	for _, v := range p.vars {
		if value, ok := p.varValue(v, results); ok {
			values[v.Name] = value
		}
	}
	mapping := refvar.MakePrimitiveReplacer(map[string]int{}, values)
	fields := defaultVarFields()
	for _, field := range p.varFields {
		// A field that is listed twice would be expanded twice.
		coversField := func(known types.FieldSpec) bool {
			return known.Path == field.Path && field.IsSelected(&known.Gvk)
		}
		if !slices.ContainsFunc(fields, coversField) {
			fields = append(fields, field)
		}
	}
	for i, result := range results {
		expanded, err := expand(result.fields, mapping, fields)
		if err != nil {
			p.problems.Add(p.vars[0].at.errorf(code.InvalidKustomization, "vars cannot be filled into %s: %s", result.object(), p.cause(err)).
				WithHint("a list that takes vars must hold only strings"))
			continue
		}
		results[i].fields = expanded
	}
}

// expand returns a copy of an object with the variables filled into the given fields.
func expand(object map[string]any, mapping refvar.MappingFunc, fields []types.FieldSpec) (map[string]any, error) {
	node, err := yaml.Parse(string(manifest.AppendYAML(nil, object)))
	if err != nil {
		return nil, err
	}
	withSchema(readsScopes, func() {
		defer recoverInto(&err)
		for _, field := range fields {
			filter := refvar.Filter{MappingFunc: mapping, FieldSpec: field}
			_, err = filter.Filter([]*yaml.RNode{node})
			if err != nil {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	value, err := fromNode(node.YNode())
	return manifest.MapAt(value), err
}

// varValue returns the scalar that a variable refers to, or reports why there is none.
func (p *plan) varValue(v variable, results []built) (any, bool) {
	var found []built
	for _, result := range results {
		if p.refersTo(v, result) {
			found = append(found, result)
		}
	}
	if len(found) != 1 {
		p.problems.Add(v.at.errorf(code.InvalidKustomization, "the var %s matches %d objects, not one", v.Name, len(found)).
			WithHint("give objref the apiVersion, kind and name of one object that is rendered"))
		return nil, false
	}
	var value any
	if node, err := yaml.Parse(string(manifest.AppendYAML(nil, found[0].fields))); err == nil {
		value, _ = node.GetFieldValue(v.FieldRef.FieldPath)
	}
	switch value.(type) {
	case string, int, float64, bool:
		return value, true
	}
	p.problems.Add(v.at.errorf(code.InvalidKustomization, "the var %s finds no single value at %s of %s", v.Name, v.FieldRef.FieldPath, found[0].object()).
		WithHint("correct fieldref.fieldPath"))
	return nil, false
}

// refersTo reports whether a variable's objref names a result. The objref may use
// the object's first name, its name when the variable was declared, or its final
// name. Outside a Component, a variable sees only the objects of its own layer.
func (p *plan) refersTo(v variable, result built) bool {
	object := result.object()
	if !gvkOf(object).Equals(v.ObjRef.GVK()) {
		return false
	}
	versions := []*manifest.Object{object}
	if input, ok := result.input(); ok {
		if !v.layer.component && !v.layer.inputs.holds(input) {
			return false
		}
		whenDeclared := &manifest.Object{Fields: p.objectsAfter(v.steps)[result.token]}
		versions = append(versions, p.inputs[input], whenDeclared)
	} else if s := p.generator(result); s != nil {
		if !v.layer.component && !v.layer.includes(s.layer) {
			return false
		}
		// A generator's entry has name and namespace at its top, and a plugin under metadata.
		fromEntry := &manifest.Object{Fields: map[string]any{"metadata": s.value}}
		fromPlugin := &manifest.Object{Fields: s.plugin}
		versions = append(versions, fromEntry, fromPlugin)
	}
	return slices.ContainsFunc(versions, func(version *manifest.Object) bool {
		inNamespace := v.ObjRef.Namespace == "" || v.ObjRef.Namespace == version.Namespace()
		return version.Name() == v.ObjRef.Name && inNamespace
	})
}

// includes reports whether other is l, or a layer that l includes at any depth.
func (l *layer) includes(other *layer) bool {
	return other != nil && (other == l || l.includes(other.parent))
}
