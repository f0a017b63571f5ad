package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
)

// jsonEscape matches every escape, so that the slash in `\\/` is left alone.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\.`)

// withYAMLEscapes rewrites the two escapes of a JSON document that the YAML
// parser does not know: `\/` and surrogate pairs. Line numbers stay.
func withYAMLEscapes(data []byte) []byte {
	if !bytes.HasPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte("{")) || !json.Valid(data) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		isKnownToYAML := len(escape) == 2 && escape[1] != '/'
		if isKnownToYAML {
			return escape
		}
		var text string
		if err := json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &text); err != nil {
			return escape
		}
		return []byte(text)
	})
}

// FromJSON reads one JSON value as manifest data, with integers exact.
func FromJSON(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return withNumbers(value), nil
}

// withNumbers replaces each json.Number in a freshly decoded value, in place.
func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = withNumbers(inner)
		}
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		if f, err := value.Float64(); err == nil {
			return Number(f)
		}
		return value.String()
	}
	return value
}
