package adopt

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/adopt/cuetext"
	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

const scopesComment = `No CRD is at hand for these kinds, so their objects are not checked. If you can, list
the CRDs under crds instead. "Namespaced" is a guess, which does no harm where it is wrong.`

// variablesField holds the variables that several instances have.
const variablesField = "_variables"

// written is a plan as files.
type written struct {
	cluster string
	files   map[string][]byte
	// folders holds the folder of each unit's component.
	folders map[*plan.Unit]string
}

func (j *Job) write(p *plan.Plan, e *exceptions) (*written, error) {
	w := &written{cluster: j.Cluster, files: map[string][]byte{}, folders: map[*plan.Unit]string{}}
	shared := sharedVariables(p)
	var instances cuetext.Struct
	for _, unit := range p.Units {
		hasOtherVersion, err := j.placeComponent(w, p, component{Unit: unit, exceptions: e})
		if err != nil {
			return nil, err
		}
		instances = append(instances, cuetext.Field{Label: unit.Name, Value: instanceText(unit, w.folders[unit], hasOtherVersion, shared, e)})
	}
	cluster := cuetext.Struct{{Label: "edition", Value: int64(spec.LatestEdition)}, {Label: "kubeVersion", Value: j.KubeVersion.Text}}
	cluster.Add("flux", p.Flux)
	cluster.AddWithComment("The cluster has these APIs, and charts ask for them.", string(apiVersions), askedAPIs(p, e))
	cluster.AddWithComment(scopesComment,
		string(scopes), scopesText(e))
	var existing []any
	for _, id := range p.Existing {
		existing = append(existing, targetText(id))
	}
	cluster.AddWithComment("The cluster has these from elsewhere.", "existing", existing)
	if len(shared) > 0 {
		cluster = append(cluster, cuetext.Hidden(variablesField, shared))
	}
	cluster.Add("components", instances)
	text, err := cuetext.File("Imported from "+p.From+".", "platform",
		cuetext.Struct{{Label: "clusters", Value: cuetext.Struct{{Label: j.Cluster, Value: cluster}}}})
	name := path.Join(platformDir, j.Cluster+".cue")
	for j.exists(name) {
		name = strings.TrimSuffix(name, ".cue") + "-imported.cue"
	}
	w.files[name] = text
	return w, err
}

func (j *Job) exists(name string) bool {
	_, err := fs.Lstat(j.repository, name)
	return err == nil
}

// placeComponent chooses a component's folder, and adds its files. It takes the folder of an earlier
// import if that holds the same component. It reports whether that one has another version of the chart.
func (j *Job) placeComponent(w *written, p *plan.Plan, c component) (hasOtherVersion bool, err error) {
	top := plan.ComponentsDir
	if slices.Contains(p.AppliedFolders, top) {
		// Flux would apply a values file there.
		top = "platen.components"
	}
	for number := 0; ; number++ {
		c.dir = path.Join(top, c.Name)
		if number > 0 {
			c.dir += "-" + j.Cluster
		}
		if number > 1 {
			c.dir += "-" + strconv.Itoa(number)
		}
		files, err := c.files()
		if err != nil {
			return false, err
		}
		isTaken := slices.Contains(slices.Collect(maps.Values(w.folders)), c.dir)
		isSame, isExact := j.holds(files)
		switch {
		case isTaken:
		case !j.exists(c.dir):
			maps.Copy(w.files, files)
			w.folders[c.Unit] = c.dir
			return false, nil
		case isSame:
			w.folders[c.Unit] = c.dir
			return !isExact, nil
		}
	}
}

// holds reports whether the repository has the files already, but for their chart's version, and whether it has that too.
func (j *Job) holds(files map[string][]byte) (isSame, isExact bool) {
	isExact = true
	for name, wanted := range files {
		found, err := j.before.Files.ReadFile(name)
		if err != nil {
			return false, false
		}
		if bytes.Equal(found, wanted) {
			continue
		}
		if path.Ext(name) != ".cue" || withoutVersions(found) != withoutVersions(wanted) {
			return false, false
		}
		isExact = false
	}
	return true, isExact
}

func instanceText(unit *plan.Unit, dir string, hasOtherVersion bool, shared map[string]any, e *exceptions) cuetext.Struct {
	fields := cuetext.Struct{}
	if dir != path.Join(plan.ComponentsDir, unit.Name) {
		fields.Add("path", dir)
	}
	if unit.Namespace != unit.Name {
		fields.Add("namespace", unit.Namespace)
	}
	var after []string
	for _, other := range unit.After {
		isImplied := slices.ContainsFunc(unit.After, func(third *plan.Unit) bool { return third != other && third.WaitsFor(other) })
		if !isImplied {
			after = append(after, other.Name)
		}
	}
	fields.Add("dependsOn", after)
	fields.Add("flux", unit.Flux)
	variables := map[string]any{}
	for name, value := range unit.Substitute {
		variables[name] = value
		if shared[name] != nil {
			variables[name] = cuetext.Selector(variablesField, name)
		}
	}
	fields.Add("substitute", variables)
	if unit.Release != nil {
		fields.Add("config", configText(unit.Release, hasOtherVersion))
	}
	if unit.Plain != nil {
		fields.Add("patches", editsText(unit.Plain.Edits))
	}
	accepted := map[string]any{}
	for _, x := range e.of(unit.Key, accept) {
		accepted[x.entry] = append(manifest.ListAt(accepted, x.entry), x.item())
	}
	fields.Add(string(accept), accepted)
	return fields
}

// sharedVariables returns the variables that several units have, all with one value.
func sharedVariables(p *plan.Plan) map[string]any {
	values := map[string][]string{}
	for _, unit := range p.Units {
		for name, value := range unit.Substitute {
			values[name] = append(values[name], value)
		}
	}
	shared := map[string]any{}
	for name, all := range values {
		if len(all) > 1 && len(slices.Compact(all)) == 1 {
			shared[name] = all[0]
		}
	}
	return shared
}

func configText(release *plan.Release, hasOtherVersion bool) cuetext.Struct {
	var config, chart cuetext.Struct
	// These are defaults, so that the cut-over can pin what is live.
	if version := release.Chart.Version.Value; hasOtherVersion && version != "" {
		chart.Add("version", cuetext.Default(version))
	}
	if hasOtherVersion && release.Chart.VersionAs != "" {
		chart.AddWithComment(versionAsComment, "versionAs", cuetext.Default(release.Chart.VersionAs))
	}
	config.Add("chart", chart)
	config.Add("values", release.Values.Own)
	return config
}

func editsText(edits []plan.Edit) cuetext.Struct {
	var patches cuetext.Struct
	names := plan.Names{}
	for _, edit := range edits {
		operation := cuetext.Struct{{Label: "op", Value: "remove"}, {Label: "path", Value: "/spec/" + edit.Field}}
		if len(edit.Items) > 0 {
			operation[0].Value = "replace"
			operation.Add("value", edit.Items)
		}
		patches.AddWithComment("What it waited for is an instance now.", names.Take(edit.Object.Name+"-order"), cuetext.Struct{
			{Label: "target", Value: targetText(edit.Object)},
			{Label: "json", Value: []any{operation}},
		})
	}
	return patches
}

func askedAPIs(p *plan.Plan, e *exceptions) []string {
	var apis []string
	for _, unit := range p.Units {
		if unit.Release != nil {
			apis = append(apis, unit.Release.AsksFor...)
		}
	}
	for _, x := range e.of("", apiVersions) {
		apis = append(apis, x.entry)
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

func scopesText(e *exceptions) map[string]any {
	groups := map[string]any{}
	for _, x := range e.of("", scopes) {
		groups = manifest.With(groups, x.entry, x.object.Group, x.object.Kind)
	}
	return groups
}
