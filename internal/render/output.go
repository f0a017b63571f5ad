package render

import (
	"path"
	"slices"

	"platen.dev/platen/internal/check"
	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/check/policy"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/repair"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// output is a finished instance: its files, and the little that the rest of
// its cluster needs to know. The exported fields are what the cache stores.
type output struct {
	Files   tree.Files `json:"-"`
	Objects []member
	CRDs    []*definition
	// Lookups are the catalog's answers that the output depends on.
	Lookups     []lookup
	MissingAPIs []spec.Text
	Problems    diag.List
	// Accept holds the entries under the component's accept.
	Accept []spec.Acceptance
	// NeedsParsing is set if Objects are not just what parsing Files would give.
	NeedsParsing bool

	// isAsExisting is set if Files are known to equal the instance's files in rendered/.
	isAsExisting bool
	// staged holds the objects with their history. Only Inspect keeps them.
	staged []flux.Staged
}

// member is an object and the file that holds it.
type member struct {
	flux.Member
	File string
	// GivenName is the name that the object had before staging, if staging changed it.
	GivenName string `json:",omitempty"`
	// Facts are what the checks of the whole cluster need to know of the object.
	Facts cross.Facts `json:",omitzero"`
}

// record adds an object, which is in the given file, to the output.
func (out *output) record(s flux.Staged, file string) {
	out.Objects = append(out.Objects, member{Member: s.Member(), File: file, GivenName: s.GivenName, Facts: cross.Gather(s.Object)})
	if s.IsCRD() {
		out.CRDs = append(out.CRDs, newDefinition(s.Object, file, out.Files[file]))
	}
}

// draftToOutput turns a job's draft, if it has one, into its output.
func (r *run) draftToOutput(j *job) {
	d := j.draft
	if d == nil {
		return
	}
	j.draft = nil
	out := &output{MissingAPIs: d.missingAPIs, Problems: d.problems, Accept: d.component.Accept}
	stop := j.timing.measure(StepChecks)
	staged := r.stageAndCheck(d, j.cluster.catalog.recording(&out.Lookups), &out.Problems)
	stop()

	stop = j.timing.measure(StepYAML)
	r.encode(out, d.instance, d.component.Dir, staged)
	stop()
	out.Problems = diag.From(out.Problems, d.instance.Position)
	if r.inspecting {
		out.staged = staged
	}
	j.out = out
	r.storeInCache(j, d)
}

// stageAndCheck makes platen's own changes to the objects, and checks the outcome.
func (r *run) stageAndCheck(d *draft, crd func(manifest.GroupKind) (manifest.CRD, bool), problems *diag.List) []flux.Staged {
	var objects []*manifest.Object
	for _, o := range d.objects {
		if problem, ok := checkIdentity(o); !ok {
			problems.Add(problem)
			continue
		}
		if !isBuiltIn(o.GroupKind()) {
			known, _ := crd(o.GroupKind())
			o = placeCustom(o, known.ClusterScoped, d.instance.Namespace)
		}
		objects = append(objects, flux.Protect(o))
	}
	if len(d.objects) == 0 && !d.component.AllowEmpty {
		problems.Add(diag.Errorf(code.EmptyInstance, d.component.Position, "the instance has no objects, so Flux would delete all that it had").
			WithHint("if that is meant, set allowEmpty: true in the component, or disabled: true on the instance"))
	}
	objects, more := withoutCopies(objects)
	problems.Add(more...)
	objects, more = repair.Instance(repair.Subject{
		Namespace: d.instance.Namespace, Component: d.component, Edition: d.instance.Edition, Flux: d.instance.Flux,
		Objects: objects, IsExisting: d.isExisting, CRD: crd, HasNull: &r.hasNull,
	})
	problems.Add(more...)
	staged, more := flux.Stages(d.instance, d.component, objects)
	problems.Add(more...)
	staged, more = flux.AccountsBeforePods(d.instance, staged)
	problems.Add(more...)
	staged = reprintEncrypted(staged)
	objects = make([]*manifest.Object, len(staged))
	for i, s := range staged {
		objects[i] = s.Object
	}
	problems.Add(checkEncrypted(staged)...)
	problems.Add(r.kustomize.CheckFluxBuild(objects)...)
	problems.Add(r.checker.Instance(check.Subject{SecretAdvice: d.secretAdvice, Instance: d.instance, Component: d.component, Objects: objects, CRD: crd})...)
	problems.Add(policy.Check(r.Platform.Policies, d.instance, objects)...)
	return staged
}

// encode writes one file for each object, and an index for each stage.
func (r *run) encode(out *output, instance *spec.Instance, dir string, staged []flux.Staged) {
	out.Files = make(tree.Files, len(staged)+1)
	out.Objects = make([]member, 0, len(staged))
	listed := map[spec.Stage][]string{spec.Main: nil}
	// The objects of one SOPS file stay together, in the file of the first.
	encrypted := map[*manifest.EncryptedFile]string{}
	for _, s := range staged {
		file, isWritten := encrypted[s.Encrypted]
		if !isWritten {
			id := s.ID()
			file = tree.StageDir(instance.Address, s.Stage) + "/" + tree.FileName(id, instance.Namespace, isBuiltIn(id.GroupKind))
			if out.Files[file] != nil {
				out.Problems.Add(diag.Errorf(code.DuplicateObject, s.Position(), "%s would share the file %s with another object", s, path.Base(file)).
					WithHint("their kinds differ only in case; correct one"))
			}
			if s.Encrypted != nil {
				out.Files[file] = s.Encrypted.Data
				encrypted[s.Encrypted] = file
			} else {
				out.Files[file] = r.generated.Do(s.Object, func() []byte { return tree.Generate(source.Unversioned(s.Source), s.Fields) })
				out.Problems.Add(checkMergeKey(s.Object, out.Files[file])...)
			}
			listed[s.Stage] = append(listed[s.Stage], path.Base(file))
		}
		out.record(s, file)
		// A file does not tell that its namespace is void, and a SOPS file gets checks of its own.
		hasVoidNamespace := s.ClusterScoped && s.Namespace() != ""
		out.NeedsParsing = out.NeedsParsing || hasVoidNamespace || s.Encrypted != nil
	}
	for stage, names := range listed {
		slices.Sort(names)
		out.Files[tree.StageDir(instance.Address, stage)+"/"+tree.IndexName] = tree.Index(source.Unversioned(dir), names)
	}
}
