package explain

import (
	"fmt"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// Text gives the history for a person to read. file is where the object is written.
func (h History) Text(file string) string {
	var b strings.Builder
	b.WriteString(h.Object.ID().String() + "\n")
	row := func(label, text string) { fmt.Fprintf(&b, "  %-7s %s\n", label, text) }
	row("file", file)
	if len(h.Field) > 0 {
		row("field", h.Field.String()+": "+h.show(h.Field, valueAt(h.Field, h.Object.Fields)))
	}
	row("source", h.source())
	if hook := h.Object.Hook; hook != nil && len(h.Field) == 0 {
		row("hook", hookEvents(hook))
	}
	for i, step := range h.Steps {
		row(fmt.Sprint("step ", i+1), step.Name)
		for _, change := range step.Changes {
			row("", "  "+h.describe(change))
		}
		if step.Omitted > 0 {
			row("", fmt.Sprintf("  and %d more; name a field to see them", step.Omitted))
		}
	}
	for _, setting := range h.Settings {
		row("setting", setting.Value+"  ("+setting.Position.String()+")")
	}
	return diag.Printable(b.String())
}

// source says where the object or field was first written.
func (h History) source() string {
	isInSource := strings.HasSuffix(h.Origin.File, h.Object.Source) || strings.HasPrefix(h.Origin.File, h.Object.Source+"/")
	switch {
	case !h.Origin.IsValid():
		return h.Object.Source + ", which does not set it"
	case h.Object.Encrypted != nil && len(h.Object.Steps) == 0:
		return h.Origin.String() + ", encrypted and copied as it is"
	case isInSource:
		return h.Origin.String()
	}
	// A chart's template took the value from somewhere else.
	return h.Origin.String() + ", through " + h.Object.Source
}

func hookEvents(hook *manifest.Hook) string {
	var events []string
	names := []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}
	for i, runs := range []bool{hook.PreInstall, hook.PostInstall, hook.PreUpgrade, hook.PostUpgrade} {
		if runs {
			events = append(events, names[i])
		}
	}
	return fmt.Sprintf("%s (weight %d)", strings.Join(events, ", "), hook.Weight)
}

func (h History) describe(change Change) string {
	text := change.Path.String() + ": "
	from := h.show(change.Path, change.From)
	to := h.show(change.Path, change.To)
	switch {
	case !change.From.Exists:
		text += to
	case !change.To.Exists:
		text += "removed, was " + from
	default:
		text += to + ", was " + from
	}
	if change.Position.IsValid() {
		text += "  (" + change.Position.String() + ")"
	}
	return text
}

// maxShown is the number of characters at which a long string is cut.
const maxShown = 80

// show gives a value in one line. It hides the values of a Secret.
func (h History) show(path manifest.Path, value Value) string {
	switch data := value.Data.(type) {
	case map[string]any:
		if name, ok := data["name"].(string); ok && !h.isSecret(path) {
			return fmt.Sprintf("{name: %q, ...}", name)
		}
		return "{...}"
	case []any:
		return "[...]"
	}
	text, isText := value.Data.(string)
	switch {
	case !value.Exists:
		return "not set"
	case h.isSecret(path):
		return "(hidden)"
	case len(text) > maxShown:
		return fmt.Sprintf("%.*q...", maxShown, text)
	case isText:
		return fmt.Sprintf("%q", text)
	}
	return strings.TrimSpace(string(manifest.AppendYAML(nil, value.Data)))
}

// isSecret reports whether the value at path must be hidden. An object counts as a
// Secret if it was one before any step. Its annotations are hidden too, because
// tools such as kubectl keep a copy of the data there.
func (h History) isSecret(path manifest.Path) bool {
	wasSecret := func(step manifest.Step) bool { return manifest.HoldsSecrets(step.Before) }
	if !manifest.HoldsSecrets(h.Object.Fields) && !slices.ContainsFunc(h.Object.Steps, wasSecret) {
		return false
	}
	if path[0].Key == "metadata" {
		return len(path) > 1 && path[1].Key == "annotations"
	}
	// Every other field is hidden, so that a misspelt stringData is hidden too.
	publicFields := []string{"apiVersion", "kind", "type", "immutable"}
	return !slices.Contains(publicFields, path[0].Key)
}
