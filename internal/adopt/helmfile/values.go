package helmfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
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
	files, texts := h.valuesFiles(r)
	written, _ := json.Marshal(r.entry)
	if bytes.Contains(bytes.Join(append(texts, written), nil), []byte(secretReference)) {
		return errors.New("it takes values from a secret store")
	}
	evaluated, err := h.evaluatedValues(ctx, r)
	if err != nil {
		return err
	}
	var whole map[string]any
	for _, values := range evaluated {
		whole = manifest.Merge(whole, values)
	}
	whole = manifest.Clone(manifest.Merge(map[string]any{}, whole))
	if err := h.assign(r, whole); err != nil {
		return err
	}
	if at := h.findUnwrittenSecret(whole); at != "" {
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

// valuesFiles returns the release's plain files that are in git, and the texts of all of its files, templates too.
func (h *Helmfile) valuesFiles(r *release) (files []plan.File, texts [][]byte) {
	for _, item := range r.entry.Values {
		var name string
		if json.Unmarshal(item, &name) != nil {
			continue
		}
		name = r.fromRoot(name)
		data, err := h.Files.ReadFile(name)
		texts = append(texts, data)
		if err == nil && path.Ext(name) != ".gotmpl" && !h.IsUntracked(name) {
			files = append(files, plan.File{Path: name, Data: data})
		}
	}
	return files, texts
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
			for _, item := range e.Values {
				value, _ := manifest.FromJSON(item)
				all = append(all, manifest.MapAt(value))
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

var (
	// secretKey is narrower than manifest.Path.MayHoldSecret, because templates often build URLs and names.
	secretKey = regexp.MustCompile(`(?i)pass|pwd|token|secret|credential|dsn|key$`)
	nameKey   = regexp.MustCompile(`(?i)^existing|name$|ref$`)
)

// findUnwrittenSecret returns the path of a value that may be a secret from the environment or from an
// encrypted file, or "". Such a value stands in no file of git. Either its key suggests
// a secret, or it holds the text of an environment variable whose name does.
func (h *Helmfile) findUnwrittenSecret(values map[string]any) string {
	const minLength = 6
	var fromEnvironment []string
	for _, variable := range h.Env {
		if name, text, _ := strings.Cut(variable, "="); secretKey.MatchString(name) && name != "PWD" && name != "OLDPWD" && len(text) >= minLength {
			fromEnvironment = append(fromEnvironment, text)
		}
	}
	found := ""
	manifest.Walk(values, func(at manifest.Path, value any) {
		text, _ := value.(string)
		if text == "" || found != "" {
			return
		}
		key := at[len(at)-1].Key
		isSuspect := secretKey.MatchString(key) && !nameKey.MatchString(key) ||
			slices.ContainsFunc(fromEnvironment, func(secret string) bool { return strings.Contains(text, secret) })
		if isSuspect && !h.isWritten(text) {
			found = at.String()
		}
	})
	return found
}

// isWritten reports whether each line of text stands in a YAML file or a template that git tracks.
func (h *Helmfile) isWritten(text string) bool {
	if h.tracked == nil {
		h.tracked = []byte{}
		names, _ := h.Files.Glob("**/*.{yaml,yml,gotmpl}")
		for _, name := range names {
			if data, err := h.Files.ReadFile(name); err == nil && !h.IsUntracked(name) {
				h.tracked = append(h.tracked, data...)
			}
		}
	}
	for line := range strings.Lines(text) {
		if !bytes.Contains(h.tracked, []byte(strings.TrimSpace(line))) {
			return false
		}
	}
	return true
}
