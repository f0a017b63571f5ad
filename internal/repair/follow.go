package repair

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// Kustomize corrects the references within one build. An instance is wider: its
// objects come from several sources, and patches and its namespace change them
// afterwards. This file makes references follow their objects across all of that.

// history is an object with every name that it has had, and its earlier namespaces.
type history struct {
	object     *manifest.Object
	names      []string
	namespaces []string
}

func historyOf(o *manifest.Object) history {
	h := history{object: o, names: []string{o.Name()}}
	if o.Generated != nil {
		h.names = append(h.names, o.Generated.Name)
		if o.Generated.Hash != "" {
			h.names = append(h.names, strings.Replace(o.Name(), "-"+o.Generated.Hash, "", 1))
		}
	}
	for _, step := range o.Steps {
		h.names = append(h.names, manifest.TextAt(step.Before, "metadata", "name"))
		// Authors who leave the namespace out call it "default" in references.
		h.namespaces = append(h.namespaces, cmp.Or(manifest.TextAt(step.Before, "metadata", "namespace"), "default"))
	}
	slices.Sort(h.names)
	h.names = slices.Compact(h.names)
	return h
}

// follower corrects the references among the objects of one instance.
type follower struct {
	Subject
	// byName lists the objects under each name that they have had.
	byName map[string][]history
	// madeSecrets are the Secrets that operators make from the objects.
	madeSecrets []manifest.ID
	// hasRenames is set if any object has had another name.
	hasRenames bool
}

// followReferences returns the objects with each reference that misses a renamed,
// generated or moved object pointed at that object.
func followReferences(s Subject) ([]*manifest.Object, diag.List) {
	f := follower{Subject: s, byName: make(map[string][]history, len(s.Objects))}
	for _, o := range s.Objects {
		h := historyOf(o)
		for _, name := range h.names {
			f.byName[name] = append(f.byName[name], h)
			f.hasRenames = f.hasRenames || name != o.Name()
		}
		if secret, ok := workload.MadeSecret(o); ok {
			f.madeSecrets = append(f.madeSecrets, secret)
		}
	}
	var problems diag.List
	followed := make([]*manifest.Object, len(s.Objects))
	for i, o := range s.Objects {
		var found diag.List
		followed[i], found = f.follow(o)
		problems.Add(found...)
	}
	return followed, problems
}

// refersAcrossNamespaces reports whether a built-in kind has references with a namespace.
func refersAcrossNamespaces(o *manifest.Object) bool {
	return slices.Contains([]string{
		"RoleBinding", "ClusterRoleBinding", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService", "CustomResourceDefinition",
	}, o.Kind())
}

func (f *follower) follow(o *manifest.Object) (*manifest.Object, diag.List) {
	_, isBuiltIn := kube.Builtin(o.GroupKind())
	if isBuiltIn && !f.hasRenames && !refersAcrossNamespaces(o) {
		return o, nil
	}
	wanted := func(name string) bool { return f.byName[name] != nil || name == "default" }
	var problems diag.List
	for _, r := range findReferences(o, !isBuiltIn, wanted) {
		targets := f.missedTargets(o, r)
		if len(targets) == 0 {
			continue
		}
		isGuess := r.isGuess && !hasKey(targets[0], r.key)
		// Kustomize never changes the namespace in a custom resource's reference.
		crossesNamespaces := !isBuiltIn && !reaches(o, r, targets[0])
		if len(targets) > 1 || isGuess || crossesNamespaces {
			problems.Add(missWarning(o, r, targets).WithHint("platen cannot tell whether it should follow; to make it follow, set the field with a patch or a replacement"))
			continue
		}
		var found diag.List
		o, found = f.point(o, r, targets[0])
		problems.Add(found...)
	}
	return o, problems
}

// missedTargets returns the objects that a reference would have found under an
// earlier name or namespace. It returns nil if the reference finds an object as it is.
func (f *follower) missedTargets(o *manifest.Object, r reference) (targets []*manifest.Object) {
	namespace := cmp.Or(r.namespace, o.ID().Namespace)
	if f.meansOutsider(r, namespace) {
		return nil
	}
	// The subjects of a ClusterRoleBinding need a namespace, and never have one by default.
	lacksNamespace := r.isSubject && namespace == ""
	for _, h := range f.byName[r.name] {
		target := h.object
		// A field of unknown kind often repeats its own object's name, to name something elsewhere.
		isOwnName := r.isGuess && target.ID() == o.ID()
		if !r.mayMean(target.GroupKind()) || isOwnName {
			continue
		}
		isInReach := reaches(o, r, target)
		if isInReach && target.Name() == r.name && !lacksNamespace {
			return nil
		}
		// Only a reference with a field for the namespace can follow a move.
		written := r.namespace
		if r.isSubject {
			written = cmp.Or(r.namespace, "default")
		}
		hasMoved := slices.Contains(h.namespaces, written) && !bindsAlready(o, target)
		// The user may have said that the reference finds an object as it is written.
		asWritten := manifest.ID{GroupKind: target.GroupKind(), Name: r.name}
		if !target.ClusterScoped {
			asWritten.Namespace = namespace
		}
		if (isInReach || hasMoved) && (lacksNamespace || !f.IsExisting(asWritten)) {
			targets = append(targets, target)
		}
	}
	// The instance's namespace has the account "default" without rendering it.
	isDefaultAccount := r.name == "default" && r.kinds[0] == "ServiceAccount"
	if targets == nil && lacksNamespace && isDefaultAccount {
		metadata := map[string]any{"name": r.name, "namespace": f.Namespace}
		return []*manifest.Object{{Fields: map[string]any{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}}}
	}
	return targets
}

// reaches reports whether the reference in o looks in the target's namespace. A
// reference that has no namespace at all may mean any.
func reaches(o *manifest.Object, r reference, target *manifest.Object) bool {
	namespace := cmp.Or(r.namespace, o.ID().Namespace)
	return target.ClusterScoped || namespace == "" || namespace == target.Namespace()
}

// meansOutsider reports whether a reference finds an object that exists without being rendered.
func (f *follower) meansOutsider(r reference, namespace string) bool {
	if slices.Contains(r.kinds, "ClusterRole") {
		return slices.Contains([]string{"view", "edit", "admin", "cluster-admin"}, r.name)
	}
	secret := manifest.ID{GroupKind: manifest.SecretKind(), Namespace: namespace, Name: r.name}
	return slices.Contains(r.kinds, "Secret") && slices.Contains(f.madeSecrets, secret)
}

// bindsAlready reports whether a binding has a subject for the account as it is.
// Another subject of the same name is then meant for another account.
func bindsAlready(binding, account *manifest.Object) bool {
	return slices.ContainsFunc(manifest.ListAt(binding.Fields, "subjects"), func(subject any) bool {
		namespace := cmp.Or(manifest.TextAt(subject, "namespace"), binding.ID().Namespace)
		return manifest.TextAt(subject, "name") == account.Name() && namespace == account.Namespace()
	})
}

// hasKey reports whether a ConfigMap or Secret has an entry with the key.
func hasKey(o *manifest.Object, key string) bool {
	return slices.ContainsFunc([]string{"data", "stringData", "binaryData"}, func(field string) bool {
		return manifest.Dig(o.Fields, field, key) != nil
	})
}

// point makes a reference name its target.
func (f *follower) point(o *manifest.Object, r reference, target *manifest.Object) (*manifest.Object, diag.List) {
	const step = "reference that follows its object"
	fields := r.path.With(o.Fields, target.Name())
	isElsewhere := !target.ClusterScoped && cmp.Or(r.namespace, o.ID().Namespace) != target.Namespace()
	if isElsewhere && (r.namespace != "" || r.isSubject) {
		fields = r.namespacePath.With(fields, target.Namespace())
	}
	// The server refuses a ClusterRoleBinding whose account has no namespace, so
	// nothing can depend on the old form.
	if r.isSubject && r.namespace == "" && o.Kind() == "ClusterRoleBinding" && o.Encrypted == nil {
		return o.Changed(fields, step, nil), nil
	}
	return f.correct(o, correction{
		code: code.StaleReference, step: step, fields: fields,
		warn: func() diag.Problem {
			return missWarning(o, r, []*manifest.Object{target}).WithHint("edition 2 makes it follow, unless it is in a SOPS file")
		},
	})
}

// missWarning describes a reference that misses the targets. It quotes only names
// that objects have had, so it cannot show a secret.
func missWarning(o *manifest.Object, r reference, targets []*manifest.Object) diag.Problem {
	ids := make([]string, len(targets))
	for i, target := range targets {
		ids[i] = target.ID().String()
	}
	name := strings.TrimPrefix(r.namespace+"/"+r.name, "/")
	return o.Warnf(code.StaleReference, r.path, "%s: %s names %s, which is rendered as %s", o, r.path, name, strings.Join(ids, " or "))
}
