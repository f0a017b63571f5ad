package render

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/tree"
)

// owner is the instance that renders an object, and the file that holds the object.
type owner struct {
	job  *job
	file string
}

// checkOwnership refuses an object that two instances render, because Flux would
// apply the two versions in turn. It returns the owner of every object.
func (c *clusterRun) checkOwnership() map[manifest.ID]owner {
	count := 0
	for _, j := range c.jobs {
		if j.out != nil {
			count += len(j.out.Objects)
		}
	}
	owners := make(map[manifest.ID]owner, count)
	for _, j := range c.jobs {
		if j.out == nil {
			continue
		}
		for _, m := range j.out.Objects {
			first, taken := owners[m.ID]
			if !taken {
				owners[m.ID] = owner{job: j, file: m.File}
				continue
			}
			c.problems.Add(twoOwners(m.ID, first, owner{job: j, file: m.File}))
		}
	}
	return owners
}

// twoOwners is the error for an object that two instances render. It blames the
// second, unless only the first is being rendered now.
func twoOwners(id manifest.ID, first, second owner) diag.Problem {
	blamed, other := second, first
	if second.job.state != selected && first.job.state == selected {
		blamed, other = first, second
	}
	blamedAddress := blamed.job.instance.Address
	otherAddress := other.job.instance.Address

	hint := "one comes from " + blamed.source() + " and one from " + other.source() + "; rename one, or exclude it"
	if other.job.state == skipped || other.job.state == orphaned {
		hint += ";\nif it has moved, select " + otherAddress.Local() + " too"
	}
	if blamed.job.instance.Held != nil || other.job.instance.Held != nil {
		hint += ";\nif it has moved, promote the two instances together"
	}
	return diag.Errorf(code.DuplicateObject, blamed.job.instance.Position, "%s is rendered by both %s and %s", id, otherAddress.Local(), blamedAddress.Local()).
		At(blamedAddress.String()).WithHint("%s", hint)
}

// source names where the object comes from: its source if the instance is
// rendered now, and otherwise its file in rendered/.
func (o owner) source() string {
	source := tree.SourceOf(o.job.out.Files[o.file])
	if source != "" && o.job.state == selected {
		return source
	}
	return tree.Dir + "/" + o.file
}
