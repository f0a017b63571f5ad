package helmfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/manifest"
)

// secretReference begins a value that helmfile fetches from a secret store.
const secretReference = "ref+"

// gatherValues merges a release's values and its assignments, as helmfile has evaluated them.
func (h *Helmfile) gatherValues(ctx context.Context, r *release) error {
	if len(r.Secrets) > 0 {
		return errors.New("it takes values from encrypted files")
	}
	files, err := h.valuesFiles(r)
	if err != nil {
		return err
	}
	evaluated, err := h.evaluatedValues(ctx, r)
	if err != nil {
		return err
	}
	whole := map[string]any{}
	for _, values := range evaluated {
		whole = manifest.Merge(whole, manifest.Clone(values))
	}
	if err := h.assign(r, whole); err != nil {
		return err
	}
	if at := h.findUnwritten(whole); at != "" {
		return fmt.Errorf("its value %s is not written in the repository, and may be a secret", at)
	}
	// What an environment evaluates goes to the platform, so that environments share the component.
	values := plan.Layer(whole, files, [][]byte{nil}, nil)
	if !h.hasEnvironment() && values.Shared == nil {
		values.Shared = plan.ValuesText(values.Own)
		values.Own = nil
	}
	r.Release.Values = values
	return nil
}

func (h *Helmfile) hasEnvironment() bool {
	return slices.ContainsFunc(h.Flags, func(flag string) bool { return flag == "-e" || strings.HasPrefix(flag, "--environment") })
}

// valuesFiles returns the release's plain values files. It fails if its values are not all in git.
func (h *Helmfile) valuesFiles(r *release) ([]plan.File, error) {
	written, _ := json.Marshal(r.entry)
	var files []plan.File
	for _, item := range r.entry.Values {
		for _, name := range h.filesOf(r, item) {
			if h.IsUntracked(name) {
				return nil, fmt.Errorf("it takes values from %s, which git ignores", name)
			}
			data, err := h.Files.ReadFile(name)
			written = append(written, data...)
			if err == nil && !isTemplate(name) {
				files = append(files, plan.File{Path: name, Data: data})
			}
		}
	}
	if bytes.Contains(written, []byte(secretReference)) {
		return nil, errors.New("it takes values from a secret store")
	}
	return files, nil
}

// filesOf returns the files that an item of values names, which may be a pattern. A map names none.
func (h *Helmfile) filesOf(r *release, item json.RawMessage) []string {
	var pattern string
	if json.Unmarshal(item, &pattern) != nil {
		return nil
	}
	names, _ := h.Files.Glob(r.fromRoot(pattern))
	return names
}

func isTemplate(name string) bool { return path.Ext(name) == ".gotmpl" }

// asHelmReads returns an item of values as Helm gets it. helmfile passes a plain file on as it
// is, and reads a bare off or y in another way than Helm.
func (h *Helmfile) asHelmReads(r *release, index int, evaluated []json.RawMessage) map[string]any {
	if len(evaluated) == len(r.entry.Values) {
		if names := h.filesOf(r, r.entry.Values[index]); len(names) == 1 && !isTemplate(names[0]) {
			data, _ := h.Files.ReadFile(names[0])
			if values, err := helm.ReadValues(data); err == nil {
				return plan.AsData(values)
			}
		}
	}
	value, _ := manifest.FromJSON(evaluated[index])
	return manifest.MapAt(value)
}

func (h *Helmfile) evaluatedValues(ctx context.Context, r *release) ([]map[string]any, error) {
	states, err := h.build(ctx, "--selector", r.selector(), "build", "--embed-values")
	if err != nil {
		return nil, fmt.Errorf("helmfile build fails: %w", err)
	}
	var all []map[string]any
	for _, s := range states {
		for _, e := range s.Releases {
			if e.selector() != r.selector() {
				continue
			}
			for i := range e.Values {
				all = append(all, h.asHelmReads(r, i, e.Values))
			}
		}
	}
	return all, nil
}

// assign applies set and setString, which helmfile passes to Helm's flags of those names.
func (h *Helmfile) assign(r *release, values map[string]any) error {
	escape := strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace
	for i, a := range slices.Concat(r.Set, r.SetString) {
		as := helm.SetTyped
		if i >= len(r.Set) {
			as = helm.SetString
		}
		text := escape(a.Value)
		switch {
		case a.Value != "":
		case a.File != "":
			data, err := h.Files.ReadPayload(r.fromRoot(a.File))
			if err != nil {
				return err
			}
			as = helm.SetLiteral
			text = string(data)
		case len(a.Values) > 0:
			items := make([]string, len(a.Values))
			for i, item := range a.Values {
				items[i] = escape(item)
			}
			text = "{" + strings.Join(items, ",") + "}"
		default:
			continue
		}
		if err := helm.Set(values, as, escape(a.Name), text); err != nil {
			return err
		}
	}
	return nil
}
