package fluxtree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/helm"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

const valuesFile = "values.yaml"

// values are a release's values, with the places that they come from.
type values struct {
	// forHelm is what helm-controller passes to Helm.
	forHelm map[string]any
	// whole is what must lie on the chart's own defaults to the same effect.
	whole map[string]any
	// files are the values files of the repository that it uses, in order.
	files []plan.File
	// inConfigMaps holds the values that are written inside ConfigMaps, before variables are replaced.
	inConfigMaps map[string]any
	configMaps   []manifest.ID
}

// gatherValues merges valuesFrom and values as helm-controller does.
func (t *Tree) gatherValues(r *release) error {
	inline, err := helm.ValuesAsRead(manifest.MapAt(r.Fields, "spec", "values"))
	if err != nil {
		return err
	}
	merged := map[string]any{}
	for _, from := range r.spec.ValuesFrom {
		id := from.in(r.Namespace())
		o := t.objects[id]
		switch {
		case id.Kind == "Secret" || o != nil && o.HasSOPS():
			return fmt.Errorf("it takes values from the %s", id)
		case o == nil:
			return fmt.Errorf("it takes values from the %s, which is not in git", id)
		case o.group.automated != "":
			return fmt.Errorf("it takes values from the %s, which image automation may edit", id)
		case !o.group.isConverted():
			return fmt.Errorf("it takes values from the %s, whose Kustomization stays", id)
		}
		r.configMaps = append(r.configMaps, id)
		key := cmp.Or(from.ValuesKey, valuesFile)
		text, hasKey := manifest.Dig(o.Fields, "data", key).(string)
		switch {
		case !hasKey && from.Optional:
		case !hasKey:
			return fmt.Errorf("the %s has no key %s", id, key)
		case from.TargetPath != "":
			// Flux shares the maps of inline with merged here. So the first targetPath can
			// change inline too, and then wins although inline is merged last.
			merged = manifest.Merge(merged, inline)
			if err := setPath(merged, from, text); err != nil {
				return err
			}
		default:
			read, err := helm.ReadValues([]byte(text))
			if err != nil {
				return fmt.Errorf("%s of the %s is not a map of values", key, id)
			}
			merged = manifest.Merge(merged, read)
			t.noteValuesText(r, o, key)
		}
	}
	r.forHelm = manifest.Merge(merged, inline)
	r.whole = plan.AsData(r.forHelm)
	return nil
}

func setPath(values map[string]any, from dataReference, text string) error {
	if from.Literal {
		return helm.Set(values, helm.SetLiteral, from.TargetPath, text)
	}
	for _, quote := range []string{`'`, `"`} {
		if strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return helm.Set(values, helm.SetString, from.TargetPath, strings.Trim(text, `'"`))
		}
	}
	return helm.Set(values, helm.SetTyped, from.TargetPath, text)
}

// noteValuesText records where the user wrote the values that a ConfigMap holds under a key.
func (t *Tree) noteValuesText(r *release, configMap *applied, key string) {
	text := configMap.built.Text("data", key)
	if configMap.built.Generated != nil {
		for _, name := range configMap.group.read {
			if data, _ := t.files.ReadFile(name); string(data) == text {
				r.files = append(r.files, plan.File{Path: name, Data: data})
				return
			}
		}
	}
	// The text may be YAML only once its variables are replaced. The instance then gets these values.
	if written, err := helm.ReadValues([]byte(asWritten(configMap.built).Text("data", key))); err == nil {
		r.inConfigMaps = manifest.Merge(r.inConfigMaps, plan.AsData(written))
	}
}

// replaceDefaults applies a HelmChart's valuesFiles. Merged, they take the place of the chart's values.yaml.
func (t *Tree) replaceDefaults(ctx context.Context, r *release, given chartSpec) error {
	ownIndex := slices.IndexFunc(r.chartFiles, func(f charts.File) bool { return f.Name == valuesFile })
	var own []byte
	if ownIndex >= 0 {
		own = r.chartFiles[ownIndex].Data
	}
	var merged, overOwn map[string]any
	var local []plan.File
	startsWithOwn := false
	for i, name := range given.ValuesFiles {
		name = CleanPath(name)
		data, err := t.readValuesFile(ctx, r, name)
		if errors.Is(err, fs.ErrNotExist) && given.IgnoreMissingValuesFiles {
			continue
		}
		if err != nil {
			return fmt.Errorf("cannot read its values file %s", name)
		}
		if r.ref.Path.Value != "" && imageMarker.Match(data) {
			return errors.New(editedByAutomation(name))
		}
		read, err := helm.ReadValues(data)
		if err != nil {
			return fmt.Errorf("its values file %s is not a map of values", name)
		}
		merged = manifest.Merge(merged, read)
		if i == 0 && bytes.Equal(data, own) {
			startsWithOwn = true
			continue
		}
		overOwn = manifest.Merge(overOwn, plan.AsData(read))
		if r.ref.Path.Value != "" {
			local = append(local, plan.File{Path: name, Data: data})
		}
	}
	if !startsWithOwn {
		defaults, _ := helm.ReadValues(own)
		overOwn = manifest.Merge(removals(defaults, merged), overOwn)
	}
	r.whole = manifest.Merge(overOwn, r.whole)
	r.files = append(local, r.files...)
	r.chartFiles = slices.DeleteFunc(slices.Clone(r.chartFiles), func(f charts.File) bool { return f.Name == valuesFile })
	r.chartFiles = append(r.chartFiles, charts.File{Name: valuesFile, Data: plan.ValuesText(plan.AsData(merged))})
	return nil
}

// readValuesFile reads an entry of valuesFiles. Its path starts at the top of a
// git repository, or else inside the chart.
func (t *Tree) readValuesFile(ctx context.Context, r *release, name string) ([]byte, error) {
	switch {
	case r.ref.Path.Value != "":
		return t.files.ReadFile(name)
	case r.ref.Git.IsGit():
		// The chart has been fetched, so its repository is at hand.
		top := r.ref.Git
		top.Path = "."
		place, _, problems := t.repo.Charts.Source(ctx, t.files, spec.Reference{top})
		if problems.HasErrors() {
			return nil, problems
		}
		return place.Files.ReadFile(path.Join(place.Path, name))
	}
	if i := slices.IndexFunc(r.chartFiles, func(f charts.File) bool { return f.Name == name }); i >= 0 {
		return r.chartFiles[i].Data, nil
	}
	return nil, fs.ErrNotExist
}

// removals returns a null for each default that kept lacks. A null is how values remove a default.
func removals(defaults, kept map[string]any) map[string]any {
	nulls := map[string]any{}
	for key, value := range defaults {
		other, isKept := kept[key]
		if !isKept && value != nil {
			nulls[key] = nil
			continue
		}
		if keptMap, isMap := other.(map[string]any); isMap {
			if inner := removals(manifest.MapAt(value), keptMap); len(inner) > 0 {
				nulls[key] = inner
			}
		}
	}
	return nulls
}

// drafts returns the release's values as the user wrote them, before any overlay or variable.
// The first keeps their comments and their order.
func (t *Tree) drafts(r *release) [][]byte {
	written := manifest.MapAt(asWritten(r.built).Fields, "spec", "values")
	sorted := plan.ValuesText(manifest.Merge(r.inConfigMaps, written))
	data, err := t.files.ReadFile(r.built.Source)
	if err != nil || len(r.inConfigMaps) > 0 || len(written) == 0 {
		return [][]byte{sorted}
	}
	if text := valuesAsWritten(data, written); text != nil {
		return [][]byte{text, sorted}
	}
	return [][]byte{sorted}
}
