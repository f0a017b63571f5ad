package plan

import (
	"strings"

	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/substitute"
)

// Values are a release's values in the layers that CUE gives them. Each lies on the one before.
type Values struct {
	// Files are the user's own values files, by their paths from the root.
	Files []string
	// Shared is the text of a values file to add to the component, or nil.
	Shared []byte
	// Own is what this cluster sets beyond those.
	Own map[string]any
	// Whole is what the layers add up to.
	Whole map[string]any
}

// File is a values file of the repository.
type File struct {
	Path string
	Data []byte
}

// Layer splits whole into the user's files, a shared text and the rest. The shared text is
// the first of the drafts that fits. A draft is what the user wrote before any overlay or
// variable, so that another cluster with the same base gets the same component.
func Layer(whole map[string]any, files []File, drafts [][]byte, variables substitute.Variables) Values {
	var paths []string
	var texts [][]byte
	for _, file := range files {
		paths = append(paths, file.Path)
		texts = append(texts, file.Data)
	}
	for _, draft := range drafts {
		below, isRead := mergeTexts(append(texts, draft), variables)
		if !isRead {
			continue
		}
		if own, fits := difference(below, whole); fits {
			return Values{Files: paths, Shared: draft, Own: manifest.MapAt(Escape(own, variables)), Whole: whole}
		}
	}
	return Values{Shared: ValuesText(manifest.MapAt(Escape(whole, variables))), Whole: whole}
}

// ValuesText returns values as a values file, or nil if there are none.
func ValuesText(values map[string]any) []byte {
	if len(values) == 0 {
		return nil
	}
	return manifest.AppendYAML(nil, values)
}

// AsData returns Helm's values with whole numbers as integers.
func AsData(values map[string]any) map[string]any {
	var convert func(value any) any
	convert = func(value any) any {
		switch value := value.(type) {
		case float64:
			return manifest.Number(value)
		case map[string]any:
			fields := make(map[string]any, len(value))
			for key, inner := range value {
				fields[key] = convert(inner)
			}
			return fields
		case []any:
			items := make([]any, len(value))
			for i, item := range value {
				items[i] = convert(item)
			}
			return items
		}
		return value
	}
	return manifest.MapAt(convert(values))
}

// mergeTexts reads values files as a render does.
func mergeTexts(texts [][]byte, variables substitute.Variables) (merged map[string]any, isRead bool) {
	for _, text := range texts {
		text, problems := variables.File("", text)
		if len(problems) > 0 {
			return nil, false
		}
		documents, problems := manifest.Parse("", text)
		if problems.HasErrors() || len(documents) > 1 {
			return nil, false
		}
		values, err := helm.ReadValues(text)
		if err != nil {
			return nil, false
		}
		merged = manifest.Merge(merged, AsData(values))
	}
	return merged, true
}

// difference returns what must lie on below to give whole. No values can take a key away
// again, so it reports false if below has one that whole lacks.
func difference(below, whole map[string]any) (over map[string]any, fits bool) {
	for key := range below {
		if _, isWanted := whole[key]; !isWanted {
			return nil, false
		}
	}
	over = map[string]any{}
	for key, wanted := range whole {
		given, isGiven := below[key]
		if isGiven && manifest.Equal(given, wanted) {
			continue
		}
		givenMap, isGivenMap := given.(map[string]any)
		wantedMap, isWantedMap := wanted.(map[string]any)
		if !isGivenMap || !isWantedMap {
			over[key] = wanted
			continue
		}
		inner, fits := difference(givenMap, wantedMap)
		if !fits {
			return nil, false
		}
		over[key] = inner
	}
	return over, true
}

// Escape returns data that an instance with these variables renders as value.
func Escape(value any, variables substitute.Variables) any {
	if len(variables) == 0 {
		return value
	}
	switch value := value.(type) {
	case string:
		return escapeText(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = Escape(item, variables)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, inner := range value {
			fields[escapeText(key)] = Escape(inner, variables)
		}
		return fields
	}
	return value
}

func escapeText(text string) string {
	if !strings.Contains(text, "${") && !strings.Contains(text, "$$") {
		return text
	}
	return strings.ReplaceAll(text, "$", "$$")
}
