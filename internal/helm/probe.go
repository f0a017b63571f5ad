package helm

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/helm/engine"
)

// probe is a second round of edits, on top of those of instrument. It makes an
// execution slow, so it is used only when a rare question about a chart comes up.
type probe struct {
	// edit adds the probe's edits for one action.
	edit func(*editor, action)
	// files maps each instrumented template to its copy with those edits.
	files map[*engine.File]*engine.File
	// sites holds the chart's own sites, and then those of the probe.
	sites []site
}

func (p *parsedChart) newProbe(edit func(*editor, action)) *probe {
	made := &probe{edit: edit, files: map[*engine.File]*engine.File{}, sites: slices.Clone(p.sites)}
	for file, template := range p.templates {
		text := string(file.Data)
		edited := made.apply(text, func(offset int) int {
			before := text[:offset]
			line := 1 + strings.Count(before, "\n")
			column := offset - (strings.LastIndexByte(before, '\n') + 1)
			made.sites = append(made.sites, site{template, template.originalOffset(line, column)})
			return len(made.sites) - 1
		})
		made.files[file] = &engine.File{Name: file.Name, Data: []byte(edited)}
	}
	return made
}

// apply returns an instrumented template with the probe's edits. newSite numbers a site.
func (p *probe) apply(text string, newSite func(offset int) int) string {
	e := &editor{newSite: newSite}
	for a := range actions(text) {
		p.edit(e, a)
	}
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	return applyEdits(text, e.edits)
}

// probeTplText adds the edits of the execution's probe to a text that tpl is about to run.
func (c callback) probeTplText(text string) string {
	t := c.tracer
	key := tplText{site: c.site, text: text}
	if _, isDone := t.course.tplTexts[key]; !isDone {
		t.course.tplTexts[key] = t.probe.apply(text, func(int) int {
			t.tplSites = append(t.tplSites, t.probe.sites[c.site])
			return len(t.probe.sites) + len(t.tplSites) - 1
		})
	}
	return t.course.tplTexts[key]
}

// install gives a prepared chart the probe's templates, until restore is called.
func (p *probe) install(top *engine.Enabled) (restore func()) {
	originals := map[*engine.Enabled][]*engine.File{}
	eachChart(top, func(c *engine.Enabled) {
		originals[c] = c.Templates
		c.Templates = make([]*engine.File, len(originals[c]))
		for i, file := range originals[c] {
			c.Templates[i] = p.files[file]
		}
	})
	return func() {
		for c, templates := range originals {
			c.Templates = templates
		}
	}
}
