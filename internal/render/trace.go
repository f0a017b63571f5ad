package render

import (
	"context"
	"crypto/sha256"
	"encoding/json"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// Trace is what an instance reads on the way to its objects.
type Trace struct {
	Accesses source.Accesses
	Pins     []charts.Pin
	// Tags are the values of -t that the component takes.
	Tags []string
	// Digest is that of the objects, before platen's own changes and checks.
	Digest []byte
	// Failure says why the instance has no objects. The other fields are then empty.
	Failure diag.List `json:"-"`
}

// traceFile is the name under which a cache entry holds a Trace.
const traceFile = "trace"

// Trace renders the sources of each instance, which need not be in its cluster's
// Instances. It fails only if ctx is done.
func (w *Workspace) Trace(ctx context.Context, instances []*spec.Instance) ([]Trace, error) {
	traces, problems := untilCancelled(ctx, func() (*[]Trace, diag.List) {
		c := &clusterRun{}
		for _, instance := range instances {
			c.jobs = append(c.jobs, &job{instance: instance, cluster: c, question: []byte(traceFile)})
		}
		r := &run{Workspace: w, clusters: []*clusterRun{c}}
		r.prepare()
		if err := r.runPass(ctx, pass{takes: func(*job) bool { return true }, do: r.trace}); err != nil {
			return nil, diag.From(err, diag.Position{})
		}
		traces := make([]Trace, len(instances))
		for i, j := range c.jobs {
			traces[i].Failure = j.failure.At(j.instance.Address.String())
			if j.out == nil {
				continue
			}
			if err := json.Unmarshal(j.out.Files[traceFile], &traces[i]); err != nil {
				return nil, diag.From(err, diag.Position{})
			}
		}
		return &traces, nil
	})
	if traces == nil {
		return nil, problems
	}
	return *traces, nil
}

// trace gives a job an output that holds its Trace, so that the cache can keep that too.
func (r *run) trace(ctx context.Context, j *job) {
	if r.restoreFromCache(j) {
		return
	}
	r.makeDraft(ctx, j)
	d := j.draft
	if d == nil {
		return
	}
	j.draft = nil
	for _, release := range d.component.Releases {
		// A download reads the certificates, but a chart from the cache needs none.
		if name := release.Chart.Access.CAFile; name != "" {
			_, _ = d.files.ReadFile(name)
		}
	}
	hash := sha256.New()
	for _, o := range d.objects {
		hash.Write([]byte(o.Source))
		hash.Write(manifest.AppendYAML(nil, o.Fields))
		if o.Encrypted != nil {
			hash.Write(o.Encrypted.Data)
		}
	}
	tags := r.Of(j.instance).loader.TagsOf(d.files, j.instance)
	data, _ := json.Marshal(Trace{Accesses: d.files.Accesses(), Pins: d.pins, Tags: tags, Digest: hash.Sum(nil)})
	j.out = &output{Files: tree.Files{traceFile: data}}
	r.storeInCache(j, d)
}

// Locked returns the workspace with charts that add nothing to platen.lock.
func (w *Workspace) Locked() *Workspace {
	locked := *w
	locked.Charts = w.lockedCharts()
	return &locked
}
