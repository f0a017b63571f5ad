package edit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/load"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// maxCandidates bounds the literals that are tried, since each try evaluates the platform.
const maxCandidates = 12

// value is what a setting is to become.
type value struct {
	// plain is the value as manifest data.
	plain any
	// spelling is how the user wrote a number, a bool or null. It is "" for a string.
	spelling string
}

// parseValue reads the command line's text as JSON where that is a scalar, and as a string.
func parseValue(given string) (typed, text value) {
	text = value{plain: given}
	var decoded any
	if json.Unmarshal([]byte(given), &decoded) != nil {
		return text, text
	}
	switch decoded := decoded.(type) {
	case string:
		return value{plain: decoded}, value{plain: decoded}
	case float64:
		if integer, err := strconv.ParseInt(given, 10, 64); err == nil {
			return value{plain: integer, spelling: given}, text
		}
		return value{plain: manifest.Number(decoded), spelling: given}, text
	case bool, nil:
		return value{plain: decoded, spelling: given}, text
	}
	return text, text
}

func (v value) inCUE() string {
	if text, isText := v.plain.(string); isText {
		return load.Quote(text)
	}
	return v.spelling
}

// change is one file after one edit.
type change struct {
	at   diag.Position
	data []byte
}

// addedLine returns the change that appends a field to the file which places the instance.
func addedLine(w *render.Workspace, instance *spec.Instance, labels string, v value) change {
	isOfPlatform := func(name string) bool { return path.Dir(name) == "platform" && path.Ext(name) == ".cue" }
	name := instance.Position.File
	if all := w.PlatformFiles(); !isOfPlatform(name) {
		name = all[max(slices.IndexFunc(all, isOfPlatform), 0)]
	}
	data, _ := w.Files.ReadRaw(name) // Loading the platform has read it.
	lineEnd := "\n"
	if bytes.Contains(data, []byte("\r\n")) {
		lineEnd = "\r\n"
	}
	text := string(data)
	if !strings.HasSuffix(text, "\n") {
		text += lineEnd
	}
	at := diag.Position{File: w.Files.RealPath(name), Line: strings.Count(text, "\n") + 1}
	return change{at: at, data: []byte(text + labels + " " + v.inCUE() + lineEnd)}
}

// replacedLiterals returns a change for each literal in the platform's files that has
// the setting's present value. The likeliest come first.
func replacedLiterals(w *render.Workspace, address spec.Address, keys []string, setting load.Setting, v value) []change {
	type candidate struct {
		load.Literal
		name  string
		data  []byte
		score int
	}
	names := slices.Concat([]string{address.Cluster, address.Project, address.Name}, keys)
	var candidates []candidate
	for _, name := range w.PlatformFiles() {
		data, _ := w.Files.ReadRaw(name) // A file that is missing has no literals.
		for _, literal := range literalsOf(name, data) {
			if !manifest.Equal(literal.Value, setting.Value) {
				continue
			}
			c := candidate{Literal: literal, name: name, data: data}
			// Data files are often named after their cluster or their instance.
			words := slices.Concat(literal.Keys, strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '.' }))
			for _, word := range names {
				if word != "" && slices.Contains(words, word) {
					c.score++
				}
			}
			if name == setting.Position.File && literal.Line == setting.Position.Line {
				c.score += len(names) + 1
			}
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	var changes []change
	for _, c := range candidates[:min(len(candidates), maxCandidates)] {
		text := v.inCUE()
		if path.Ext(c.name) != ".cue" {
			text = v.inData(string(c.data[c.Start:c.End]), path.Ext(c.name) == ".json")
		}
		at := diag.Position{File: w.Files.RealPath(c.name), Line: c.Line}
		changes = append(changes, change{at: at, data: slices.Concat(c.data[:c.Start], []byte(text), c.data[c.End:])})
	}
	return changes
}

// literalsOf returns the literals of a file that is the user's to edit.
func literalsOf(name string, data []byte) []load.Literal {
	top, _, _ := strings.Cut(name, "/")
	if top == "cue.mod" || top == source.ModulesDir {
		return nil
	}
	switch path.Ext(name) {
	case ".cue":
		return load.Literals(name, data)
	case ".yaml", ".yml", ".json":
		return dataLiterals(data)
	}
	return nil
}
