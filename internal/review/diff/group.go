package diff

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// groupChanges shows once what several objects have in common.
func groupChanges(pairs []*pair, all bool) []Change {
	var groups []*changeGroup
	for _, p := range pairs {
		if len(p.fields) > 0 || p.action != Changed {
			groups = append(groups, &changeGroup{pairs: []*pair{p}, fields: p.fields})
		}
	}
	if !all {
		groups = byField(groups)
		groups = merged(groups, func(g *changeGroup) []Field { return g.fields })
		groups = merged(groups, (*changeGroup).withoutNames)
	}
	changes := make([]Change, len(groups))
	for i, g := range groups {
		first := g.pairs[0]
		changes[i] = Change{Action: first.action, Risks: first.riskKinds(), Fields: append([]Field{}, g.fields...), Objects: places(g.pairs)}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return gravest(a.Risks) - gravest(b.Risks) })
	return changes
}

type changeGroup struct {
	pairs  []*pair
	fields []Field
}

// byField regroups the fields of one object on several clusters or projects by
// where they change, so that what one has besides does not repeat the rest.
func byField(singles []*changeGroup) []*changeGroup {
	type sharedField struct {
		Field
		pairs []*pair
		where []byte
	}
	var fields []*sharedField
	var groups []*changeGroup
	byKey := map[string]*sharedField{}
	for i, g := range singles {
		p := g.pairs[0]
		if p.action != Changed {
			groups = append(groups, g)
			continue
		}
		object := p.owner.address.Name + "\x00" + p.id.Kind + "\x00" + p.generalName() + "\x00"
		for _, field := range g.fields {
			key := object + changeKey(p, []Field{field})
			if byKey[key] == nil {
				byKey[key] = &sharedField{Field: field}
				fields = append(fields, byKey[key])
			}
			shared := byKey[key]
			shared.pairs, shared.where = append(shared.pairs, p), binary.AppendUvarint(shared.where, uint64(i))
		}
	}
	byWhere := map[string]*changeGroup{}
	for _, field := range fields {
		g := byWhere[string(field.where)]
		if g == nil {
			g = &changeGroup{pairs: field.pairs}
			byWhere[string(field.where)], groups = g, append(groups, g)
		}
		g.fields = append(g.fields, field.Field)
	}
	slices.SortStableFunc(groups, func(a, b *changeGroup) int { return comparePairs(a.pairs[0], b.pairs[0]) })
	return groups
}

// merged joins the groups for which view gives the same fields.
func merged(groups []*changeGroup, view func(*changeGroup) []Field) []*changeGroup {
	byKey := map[string]*changeGroup{}
	return slices.DeleteFunc(groups, func(g *changeGroup) bool {
		fields := view(g)
		key := changeKey(g.pairs[0], fields)
		first, found := byKey[key]
		if found {
			first.pairs, first.fields = append(first.pairs, g.pairs...), fields
		} else {
			byKey[key] = g
		}
		return found
	})
}

func changeKey(p *pair, fields []Field) string {
	var key []byte
	add := func(texts ...string) {
		for _, text := range texts {
			key = append(append(strconv.AppendInt(key, int64(len(text)), 10), ':'), text...)
		}
	}
	add(string(p.action))
	for _, kind := range p.riskKinds() {
		add(string(kind))
	}
	switch p.action {
	case Removed:
		add(p.id.Kind, p.generalName()) // Each removal keeps its line.
	case Moved:
		add(p.before.Address.Name, p.place.FromStage, p.after.Address.Name, p.place.Stage)
	}
	for _, field := range fields {
		add(field.Path, string(field.Action), field.Before, field.After, field.Summary)
		for _, line := range field.Lines {
			add(string(line.Op), line.Text)
		}
	}
	return string(key)
}

// withoutNames puts stand-ins for the names of the cluster and the project, if
// the whole group has the same one.
func (g *changeGroup) withoutNames() []Field {
	common := g.pairs[0].owner.address
	for _, p := range g.pairs {
		if p.owner.address.Cluster != common.Cluster {
			common.Cluster = ""
		}
		if p.owner.address.Project != common.Project {
			common.Project = ""
		}
	}
	general := func(text string) string {
		return replaceWord(replaceWord(text, common.Project, ProjectName), common.Cluster, ClusterName)
	}
	fields := slices.Clone(g.fields)
	for i, field := range fields {
		field.Path, field.Before, field.After, field.Lines = general(field.Path), general(field.Before), general(field.After), slices.Clone(field.Lines)
		for j, line := range field.Lines {
			field.Lines[j].Text = general(line.Text)
		}
		fields[i] = field
	}
	return fields
}

// generalName is the same for the objects that each project names after itself.
func (p *pair) generalName() string {
	return replaceWord(p.id.Name, p.owner.address.Project, ProjectName)
}

// replaceWord replaces word where no letter or digit touches it.
func replaceWord(text, word, replacement string) string {
	if word == "" || !strings.Contains(text, word) {
		return text
	}
	isPartOfWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] >= 0x80 || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] >= '0' && text[i] <= '9')
	}
	var b strings.Builder
	for i := 0; i < len(text); {
		if strings.HasPrefix(text[i:], word) && !isPartOfWord(i-1) && !isPartOfWord(i+len(word)) {
			b.WriteString(replacement)
			i += len(word)
		} else {
			b.WriteByte(text[i])
			i++
		}
	}
	return b.String()
}

func places(pairs []*pair) []Place {
	pairs = slices.Clone(pairs)
	slices.SortStableFunc(pairs, comparePairs)
	list := make([]Place, len(pairs))
	for i, p := range pairs {
		list[i] = p.place
	}
	return list
}
