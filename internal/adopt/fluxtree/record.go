package fluxtree

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
)

// recordFormat changes only with a migration, since users commit the record.
const recordFormat = 1

// RecordFile returns the path of a cluster's record. It is JSON, which Flux never applies.
func RecordFile(cluster string) string { return "platen.import/" + cluster + ".json" }

// Record is what an import tells the cut-over.
type Record struct {
	Format int `json:"format"`
	// Path is the folder that was imported. Root is the Kustomization that applies it, from Source.
	Path           string `json:"path"`
	Root           Name   `json:"root"`
	Source         Name   `json:"source"`
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// Kustomizations are the converted ones, each parent before its children.
	Kustomizations []Name            `json:"kustomizations,omitempty"`
	Releases       []RecordedRelease `json:"releases,omitempty"`
	// HandedFiles are the files of Path that the root stops applying.
	HandedFiles []string `json:"handedFiles,omitempty"`
	// Needless served only converted releases. Unrendered are the other objects that no instance renders.
	Needless   []Name `json:"needless,omitempty"`
	Unrendered []Name `json:"unrendered,omitempty"`
	// Left holds why each Kustomization or HelmRelease stays, by its kind, namespace and name.
	Left map[string]string `json:"left,omitempty"`
}

// RecordedRelease is a converted HelmRelease.
type RecordedRelease struct {
	Name
	Instance string `json:"instance"`
	// Release and StorageNamespace find Helm's own records.
	Release          string `json:"release"`
	StorageNamespace string `json:"storageNamespace"`
	HelmChart        Name   `json:"helmChart,omitzero"`
}

// Name is an object's identity as the record has it.
type Name struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// ID returns the identity as the rest of platen has it.
func (n Name) ID() manifest.ID { return manifest.IDOf(diag.Subject(n)) }

func nameOf(id manifest.ID) Name { return Name(id.Subject()) }

func namesOf(objects []*applied) []Name {
	var names []Name
	for _, o := range objects {
		names = append(names, nameOf(o.ID()))
	}
	return names
}

// Replaces reports whether id is a converted Kustomization or HelmRelease.
func (r *Record) Replaces(id manifest.ID) bool {
	return slices.Contains(r.Kustomizations, nameOf(id)) ||
		slices.ContainsFunc(r.Releases, func(release RecordedRelease) bool { return release.ID() == id })
}

func (p *planner) record() *Record {
	record := &Record{
		Format: recordFormat, Path: p.root.dir, Root: nameOf(p.root.ID()), Source: nameOf(p.ownSource),
		ServiceAccount: p.root.spec.ServiceAccountName, HandedFiles: p.handedFiles(),
		Needless: namesOf(p.withFate(needless)), Unrendered: namesOf(append(p.withFate(secret), p.withFate(repeated)...)),
		Left: map[string]string{},
	}
	for _, g := range p.groups {
		if g != p.root && g.isConverted() {
			record.Kustomizations = append(record.Kustomizations, nameOf(g.ID()))
		} else if g.stays != "" {
			record.Left[g.ID().String()] = g.stays
		}
	}
	for _, r := range p.releases {
		if r.isConverted() {
			record.Releases = append(record.Releases, RecordedRelease{
				Name: nameOf(r.ID()), Instance: p.ofRelease[r].Name, Release: r.name(),
				StorageNamespace: cmp.Or(r.spec.StorageNamespace, r.Namespace()), HelmChart: nameOf(r.helmChart),
			})
		} else if r.stays != "" {
			record.Left[r.ID().String()] = r.stays
		}
	}
	return record
}

func (r *Record) encode() []byte {
	// A record holds only text, so there is no error.
	data, _ := json.MarshalIndent(r, "", "  ")
	return append(data, '\n')
}

// ReadRecord returns a cluster's record, or nil if it has none.
func ReadRecord(files *source.FS, cluster string) (*Record, error) {
	name := RecordFile(cluster)
	data, err := files.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var record Record
	if json.Unmarshal(data, &record) != nil || record.Format != recordFormat || record.Path == "" {
		return nil, diag.Errorf(code.CutoverRefused, diag.Position{File: name}, "this record of an import is damaged, or is from a later platen").
			WithHint("restore it from git")
	}
	return &record, nil
}

// leaveAsRecorded makes all stay that an earlier import has left, so that a plan matches that import's CUE.
func (t *Tree) leaveAsRecorded(record *Record) {
	for _, g := range t.groups {
		g.stays = cmp.Or(record.Left[g.ID().String()], g.stays)
	}
	for _, r := range t.releases {
		r.stays = record.Left[r.ID().String()]
	}
}
