package diff

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// groupChanges returns the report's changes. Unless all is set, a difference that
// several objects have in common becomes one Change.
func groupChanges(pairs []*pair, all bool) []Change {
	var groups []*changeGroup
	for _, p := range pairs {
		if len(p.fields) > 0 || p.action != Changed {
			groups = append(groups, &changeGroup{pairs: []*pair{p}, fields: p.fields})
		}
	}
	if !all {
		groups = regroupByField(groups)
		groups = mergeEqual(groups, func(g *changeGroup) []Field { return g.fields })
		groups = mergeEqual(groups, (*changeGroup).withoutNames)
	}
	changes := make([]Change, len(groups))
	for i, g := range groups {
		first := g.pairs[0]
		changes[i] = Change{
			Action:  first.action,
			Objects: places(g.pairs),
			Risks:   first.riskKinds(),
			Fields:  append([]Field{}, g.fields...),
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return gravest(a.Risks) - gravest(b.Risks) })
	return changes
}

// changeGroup is a Change in the making: some pairs and the fields that they share.
type changeGroup struct {
	pairs  []*pair
	fields []Field
}

// regroupByField regroups the fields of an object that several clusters or projects
// have. Fields that change in the same places form a group. An extra change on
// one cluster then does not make the report repeat the shared changes.
func regroupByField(singles []*changeGroup) []*changeGroup {
	type sharedField struct {
		Field
		pairs []*pair
		// where encodes the indexes of the pairs, as a key for that set of pairs.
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
			shared.pairs = append(shared.pairs, p)
			shared.where = binary.AppendUvarint(shared.where, uint64(i))
		}
	}
	byWhere := map[string]*changeGroup{}
	for _, field := range fields {
		g := byWhere[string(field.where)]
		if g == nil {
			g = &changeGroup{pairs: field.pairs}
			byWhere[string(field.where)] = g
			groups = append(groups, g)
		}
		g.fields = append(g.fields, field.Field)
	}
	slices.SortStableFunc(groups, func(a, b *changeGroup) int { return comparePairs(a.pairs[0], b.pairs[0]) })
	return groups
}

// mergeEqual joins the groups for which view gives the same fields.
func mergeEqual(groups []*changeGroup, view func(*changeGroup) []Field) []*changeGroup {
	byKey := map[string]*changeGroup{}
	var kept []*changeGroup
	for _, g := range groups {
		fields := view(g)
		key := changeKey(g.pairs[0], fields)
		if first, found := byKey[key]; found {
			first.pairs = append(first.pairs, g.pairs...)
			first.fields = fields
			continue
		}
		byKey[key] = g
		kept = append(kept, g)
	}
	return kept
}

// changeKey returns a text that is equal for changes that may share an entry.
func changeKey(p *pair, fields []Field) string {
	var key []byte
	add := func(texts ...string) {
		for _, text := range texts {
			// The length keeps "ab", "c" apart from "a", "bc".
			key = strconv.AppendInt(key, int64(len(text)), 10)
			key = append(key, ':')
			key = append(key, text...)
		}
	}
	add(string(p.action))
	for _, kind := range p.riskKinds() {
		add(string(kind))
	}
	switch p.action {
	case Removed:
		add(p.id.Kind, p.generalName()) // Removals of different objects never share an entry.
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

// withoutNames returns the group's fields with placeholders for the names of the
// cluster and the project. A name is replaced only if all pairs share it.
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
		text = replaceWord(text, common.Project, ProjectName)
		return replaceWord(text, common.Cluster, ClusterName)
	}
	fields := slices.Clone(g.fields)
	for i, field := range fields {
		field.Path = general(field.Path)
		field.Before = general(field.Before)
		field.After = general(field.After)
		field.Inline = general(field.Inline)
		field.Lines = slices.Clone(field.Lines)
		for j, line := range field.Lines {
			field.Lines[j].Text = general(line.Text)
		}
		fields[i] = field
	}
	return fields
}

// generalName returns the object's name with a placeholder for its project, so
// that objects which each project names after itself compare as equal.
func (p *pair) generalName() string {
	return replaceWord(p.id.Name, p.owner.address.Project, ProjectName)
}

// replaceWord replaces word where no letter or digit touches it.
func replaceWord(text, word, replacement string) string {
	if word == "" || !strings.Contains(text, word) {
		return text
	}
	isPartOfWord := func(i int) bool {
		if i < 0 || i >= len(text) {
			return false
		}
		c := rune(text[i])
		return c >= utf8.RuneSelf || unicode.IsLetter(c) || unicode.IsDigit(c)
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

// places returns where the pairs are, in sorted order.
func places(pairs []*pair) []Place {
	pairs = slices.Clone(pairs)
	slices.SortStableFunc(pairs, comparePairs)
	list := make([]Place, len(pairs))
	for i, p := range pairs {
		list[i] = p.place
	}
	return list
}
