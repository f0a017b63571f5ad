package helm

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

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
	// trials holds the offers that work, each tried alone.
	trials []trial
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
		if result, works := search.try(o); works {
			search.trials = append(search.trials, result)
		}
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

// try renders the chart with an offer taken. The offer works if the chart accepts
// it, takes the name as that of a Secret, and has fewer flaws and no new one.
func (s *secretSearch) try(o offer) (result trial, works bool) {
	values := o.applyTo(s.rel.values.merged)
	run, problems := s.rel.render(values)
	if problems.HasErrors() {
		return trial{}, false
	}
	objects, problems := s.rel.objects(run)
	if problems.HasErrors() {
		return trial{}, false
	}
	if o.namesSecret() && !refersToTrialSecret(objects) {
		return trial{}, false
	}
	var variant []*manifest.Object
	if len(run.unstable) > 0 {
		flipped, renders := s.rel.variant(values, everyCall)
		if !renders {
			return trial{}, false
		}
		variant = flipped
	}
	flaws := flawsOf(objects, variant)
	for found := range flaws {
		// A value such as secretName may only rename the chart's own Secret.
		if !s.flaws[found] {
			return trial{}, false
		}
	}
	return trial{offer: o, objects: objects, flaws: flaws}, len(flaws) < len(s.flaws)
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
	taken := s.offersFor(object)
	switch {
	case len(taken) == 0:
		return ""
	case taken.namesSecret():
		return fmt.Sprintf("release %s can use a Secret of your own, with values: %s", s.rel.Name, taken)
	}
	return fmt.Sprintf("release %s leaves its Secret to you, with values: %s", s.rel.Name, taken)
}

// offersFor joins as few offers as it can that leave an object with no flaw. A Secret
// with several passwords may need one offer for each. It returns nil if there are none.
func (s *secretSearch) offersFor(object *manifest.Object) offer {
	var left []flaw
	for found := range s.flaws {
		if found.object == object.ID() {
			left = append(left, found)
		}
	}
	var taken offer
	count := 0
	for len(left) > 0 {
		var best offer
		fewest := left
		for _, t := range s.trials {
			stillLeft := slices.DeleteFunc(slices.Clone(left), func(f flaw) bool { return !t.flaws[f] })
			if len(stillLeft) < len(fewest) && t.keeps(object) {
				best = t.offer
				fewest = stillLeft
			}
		}
		if best == nil {
			return nil
		}
		taken = append(taken, best...)
		count++
		left = fewest
	}
	if count > 1 && !s.settles(taken, object) {
		return nil
	}
	return taken
}

// settles reports whether an object has no flaw when offers are taken together.
func (s *secretSearch) settles(taken offer, object *manifest.Object) bool {
	together, works := s.try(taken)
	for found := range together.flaws {
		if found.object == object.ID() {
			return false
		}
	}
	return works && together.keeps(object)
}

// keeps reports whether the trial still renders an object. Only a Secret may go.
func (t trial) keeps(object *manifest.Object) bool {
	return object.IsSecret() || slices.ContainsFunc(t.objects, func(o *manifest.Object) bool { return o.ID() == object.ID() })
}
