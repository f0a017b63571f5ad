package helm

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"platen.dev/platen/internal/manifest"
)

// maxOffers bounds the trials for one release. Each takes up to two renderings.
const maxOffers = 100

// SecretAdvice says which values make a chart use a Secret of the user's, so that
// an object is no longer unstable or a Secret in plain text. It returns "" if it
// finds none, or if none of the outputs holds the object.
//
// It renders the chart with each value that looks right, so call it only to report an error.
func SecretAdvice(outputs []*Output, object *manifest.Object) string {
	for _, output := range outputs {
		i := slices.IndexFunc(output.Objects, func(raw *manifest.Object) bool {
			return raw.Source == object.Source && manifest.Equal(raw.Fields, asRendered(object))
		})
		if i >= 0 {
			return output.secrets().advice(output.Objects[i])
		}
	}
	return ""
}

// asRendered returns the fields that an object had before any patch.
func asRendered(object *manifest.Object) map[string]any {
	if len(object.Steps) > 0 {
		return object.Steps[0].Before
	}
	return object.Fields
}

// flaw is a field that is unstable, or that holds a Secret's value.
type flaw struct {
	object manifest.ID
	field  string
}

// trial is what a chart renders with an offer taken.
type trial struct {
	offer   offer
	objects []*manifest.Object
	flaws   map[flaw]bool
}

// secretSearch holds the trials of one release, which all of its objects share.
type secretSearch struct {
	rel *release
	// flaws are those of the release as it is.
	flaws map[flaw]bool
	// trials try each offer alone, when first called. They return nil if it does not work.
	trials []func() *trial
}

func (rel *release) searchSecrets(output *Output) *secretSearch {
	search := &secretSearch{rel: rel, flaws: flawsOf(output.Objects, output.Variant)}
	// Templates may have changed the values of the first execution.
	fresh, err := rel.prepare(rel.values.merged)
	if err != nil {
		return search
	}
	offers := rel.offers(fresh.values(), search.decidingTemplates(fresh, output.Objects))
	for _, o := range offers[:min(len(offers), maxOffers)] {
		search.trials = append(search.trials, sync.OnceValue(func() *trial { return search.try(o) }))
	}
	return search
}

// decidingTemplates returns the templates that can hold the condition for a flaw:
// those of the flawed objects, and the partials, which Helm knows by their underscore.
func (s *secretSearch) decidingTemplates(run *execution, objects []*manifest.Object) (deciding []*templateFile) {
	isFlawed := map[manifest.ID]bool{}
	for found := range s.flaws {
		isFlawed[found.object] = true
	}
	isSourceOfFlaw := map[string]bool{}
	for _, object := range objects {
		if isFlawed[object.ID()] {
			isSourceOfFlaw[object.Source] = true
		}
	}
	for _, template := range s.rel.chart.templatesOf(run.chart) {
		if isSourceOfFlaw[template.path] || strings.HasPrefix(path.Base(template.path), "_") {
			deciding = append(deciding, template)
		}
	}
	return deciding
}

// flawsOf returns the flaws of a rendering. variant is nil if the rendering is stable.
func flawsOf(objects, variant []*manifest.Object) map[flaw]bool {
	flaws := map[flaw]bool{}
	for _, object := range objects {
		for field := range secretValues(object) {
			flaws[flaw{object.ID(), field}] = true
		}
	}
	if variant == nil {
		return flaws
	}
	for _, changed := range compare(objects, variant) {
		if len(changed.fields) == 0 {
			flaws[flaw{object: changed.object.ID()}] = true
		}
		for _, field := range changed.fields {
			flaws[flaw{changed.object.ID(), field.String()}] = true
		}
	}
	return flaws
}

// secretValues returns the values of a Secret that are not empty, decoded, by their paths.
func secretValues(object *manifest.Object) map[string]string {
	if !object.IsSecret() {
		return nil
	}
	values := map[string]string{}
	for _, field := range manifest.SecretFields() {
		for key, value := range manifest.MapAt(object.Fields, field) {
			if isUnset(value) {
				continue
			}
			text := fmt.Sprint(value)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			values[manifest.Keys(field, key).String()] = text
		}
	}
	return values
}

// try renders the chart with an offer taken. It returns nil unless the chart accepts
// the offer, takes the name as that of a Secret, and has no new flaw.
func (s *secretSearch) try(o offer) *trial {
	values := o.applyTo(s.rel.values.merged)
	run, problems := s.rel.render(values)
	if problems.HasErrors() {
		return nil
	}
	objects, problems := s.rel.objects(run)
	if problems.HasErrors() {
		return nil
	}
	if o.namesSecret() && !refersToTrialSecret(objects) {
		return nil
	}
	var variant []*manifest.Object
	if len(run.unstable) > 0 {
		flipped, renders := s.rel.variant(values, everyCall)
		if !renders {
			return nil
		}
		variant = flipped
	}
	flaws := flawsOf(objects, variant)
	for found := range flaws {
		// A value such as secretName may only rename the chart's own Secret.
		if !s.flaws[found] {
			return nil
		}
	}
	return &trial{offer: o, objects: objects, flaws: flaws}
}

// refersToTrialSecret reports whether the objects use trialName as the name of a
// Secret. A value such as clientSecret is the secret itself, and would be committed.
func refersToTrialSecret(objects []*manifest.Object) bool {
	refers := false
	for _, object := range objects {
		for _, text := range secretValues(object) {
			if strings.Contains(text, trialName) {
				return false
			}
		}
		if object.IsCRD() {
			continue
		}
		manifest.Walk(object.Fields, func(at manifest.Path, value any) {
			if value == trialName && isReference(at) {
				refers = true
			}
		})
	}
	return refers
}

// isReference reports whether a field may be a reference to a Secret, such as
// secretKeyRef.name, secret.secretName or an item of a custom resource's secrets.
func isReference(at manifest.Path) bool {
	if manifest.IsSecretField(at[0].Key) {
		// The field is in the payload of a ConfigMap.
		return false
	}
	for _, segment := range slices.Backward(at) {
		if !segment.IsIndex {
			return saysSecret(segment.Key) || strings.HasSuffix(strings.ToLower(segment.Key), "name")
		}
	}
	return false
}

// advice returns the sentence that names the values which clear an object of its flaws, or "".
func (s *secretSearch) advice(object *manifest.Object) string {
	unchanged := trial{objects: []*manifest.Object{object}, flaws: s.flaws}
	if unchanged.settles(object) {
		// The chart is not at fault. A patch has put the value there.
		return ""
	}
	taken := s.offersFor(object)
	switch {
	case len(taken) == 0:
		return ""
	case taken.namesSecret():
		return fmt.Sprintf("release %s can use a Secret of your own, with values: %s", s.rel.Name, taken)
	}
	return fmt.Sprintf("release %s leaves its Secret to you, with values: %s", s.rel.Name, taken)
}

// offersFor returns the first offer that settles an object, or else several that do
// so together, as for a checksum over two passwords. It returns nil if there are none.
func (s *secretSearch) offersFor(object *manifest.Object) offer {
	var useful []offer
	left := maps.Clone(s.flaws)
	for _, try := range s.trials {
		t := try()
		if t == nil {
			continue
		}
		if t.settles(object) {
			return t.offer
		}
		before := len(left)
		maps.DeleteFunc(left, func(f flaw, _ bool) bool { return !t.flaws[f] })
		if len(left) < before {
			useful = append(useful, t.offer)
		}
	}
	settle := func(offers []offer) bool {
		if len(offers) < 2 {
			return false
		}
		together := s.try(slices.Concat(offers...))
		return together != nil && together.settles(object)
	}
	if !settle(useful) {
		return nil
	}
	// Some of the offers may be of use only to other objects.
	for i := len(useful) - 1; i >= 0; i-- {
		others := slices.Concat(useful[:i], useful[i+1:])
		if settle(others) {
			useful = others
		}
	}
	return slices.Concat(useful...)
}

// settles reports whether an object has no flaw in the trial. Only a Secret may be gone from it.
func (t *trial) settles(object *manifest.Object) bool {
	for found := range t.flaws {
		if found.object == object.ID() {
			return false
		}
	}
	return object.IsSecret() || slices.ContainsFunc(t.objects, func(o *manifest.Object) bool { return o.ID() == object.ID() })
}
