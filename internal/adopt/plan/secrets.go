package plan

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// minSecret is the length below which a text would be found anywhere by chance.
const minSecret = 4

// Scalars calls visit with each text and number among values. isSuspect is set if a key above it suggests
// a secret, or if the name beside it does, as in a list of environment variables.
func Scalars(values map[string]any, visit func(at manifest.Path, text string, isSuspect bool)) {
	manifest.Walk(values, func(at manifest.Path, value any) {
		switch value.(type) {
		case string, int64, float64:
			parent, _ := at[:len(at)-1].Get(values)
			isNamedSecret := at[len(at)-1].Key == "value" && manifest.Keys(manifest.TextAt(parent, "name")).MayHoldSecret()
			visit(at, fmt.Sprint(value), at.MayHoldSecret() || isNamedSecret)
		}
	})
}

var word = regexp.MustCompile(`[\pL\pN]+`)

// Words returns the runs of letters and digits in a text. Quoting and escaping leave those alone.
func Words(text string) []string { return word.FindAllString(text, -1) }

// Shows reports whether contents may hold text, in whatever quoting: it has all of its words.
func Shows(contents, text string) bool {
	words := Words(text)
	if len(words) == 0 {
		words = []string{text}
	}
	return len(text) >= minSecret && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(contents, w) })
}

// Masked returns another program's message on one line, without the values that may be secrets.
func Masked(message string, values map[string]any) string {
	Scalars(values, func(_ manifest.Path, text string, isSuspect bool) {
		if isSuspect && len(text) >= minSecret {
			message = strings.ReplaceAll(message, text, "***")
		}
	})
	return diag.OneLine(message)
}

// SecretValues returns the values of a Secret by their keys, decoded.
func SecretValues(secret *manifest.Object) map[string]string {
	values := map[string]string{}
	for key, value := range manifest.MapAt(secret.Fields, "data") {
		// A chart may have put the user's text there as it is.
		decoded, _ := base64.StdEncoding.DecodeString(manifest.TextAt(value))
		values[key] = manifest.TextAt(value) + "\n" + string(decoded)
	}
	for key, value := range manifest.MapAt(secret.Fields, "stringData") {
		values[key] += fmt.Sprint(value)
	}
	return values
}
