package check

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

type schemaKey struct{ digest, version string }

// customSchema is one version of a CRD, ready to check objects as the API server does.
type customSchema struct {
	// broken says why the CRD cannot be used.
	broken diag.List
	// structural is nil for a CRD that describes no fields.
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	// rules compiles the CEL rules on first use.
	rules func() *cel.Validator
	// ownStatus means that the server ignores the status of an applied object.
	ownStatus bool
}

// schemaOf returns one version of a CRD, which is compiled only once in a run.
func (c *Checker) schemaOf(crd manifest.CRD, version string) *customSchema {
	return c.schemas.Do(schemaKey{crd.Digest, version}, func() *customSchema {
		definition, err := crd.Definition()
		if err != nil {
			return &customSchema{broken: diag.From(err, diag.Position{})}
		}
		return compileVersion(definition, version)
	})
}

// WithDefaults returns a copy of a custom resource's fields with the defaults of its
// CRD filled in. It returns nil if the CRD has no schema for the object's version.
func (c *Checker) WithDefaults(crd manifest.CRD, o *manifest.Object) map[string]any {
	if crd.Digest == "" || !slices.Contains(crd.Versions, o.Version()) {
		return nil
	}
	s := c.schemaOf(crd, o.Version())
	if s.structural == nil || len(s.broken) > 0 {
		return nil
	}
	fields := manifest.Clone(o.Fields)
	defaulting.Default(fields, s.structural)
	return fields
}

func compileVersion(crd *manifest.Object, version string) *customSchema {
	versions := manifest.ListAt(crd.Fields, "spec", "versions")
	i := slices.IndexFunc(versions, func(v any) bool { return manifest.Dig(v, "name") == version })
	path := manifest.Keys("spec", "versions").Index(i).Key("schema").Key("openAPIV3Schema")
	source, _ := path.Get(crd.Fields)
	// A CRD of apiextensions.k8s.io/v1beta1 may describe only some of its fields,
	// so its schema cannot tell which fields are unknown.
	if source == nil || crd.Version() != "v1" {
		return &customSchema{}
	}
	s := &customSchema{ownStatus: manifest.Dig(versions[i], "subresources", "status") != nil}
	if err := s.compile(source); err != nil {
		s.broken.Add(diag.Errorf(code.InvalidCRD, crd.Locate(path), "%s: the API server would refuse the schema of %s: %v", crd, version, err).
			WithHint("correct the CRD, or list its kind in unchecked"))
	}
	return s
}

// compile prepares the validators for an openAPIV3Schema, as the API server does.
func (s *customSchema) compile(source any) error {
	data, err := json.Marshal(withoutDescriptions(source))
	if err != nil {
		return err
	}
	var external apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal(data, &external); err != nil {
		return err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil); err != nil {
		return err
	}
	s.structural, err = schema.NewStructural(&props)
	if err != nil {
		return err
	}
	if errs := schema.ValidateStructural(nil, s.structural); len(errs) > 0 {
		return errs[0]
	}
	s.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(s.structural, true, celconfig.PerCallLimit) })
	s.openAPI, _, err = validation.NewSchemaValidator(&props)
	return err
}

// withoutDescriptions returns a schema without its descriptions. They are most
// of its bytes, so the rest decodes much faster.
func withoutDescriptions(source any) any {
	node, ok := source.(map[string]any)
	if !ok {
		return source
	}
	lean := make(map[string]any, len(node))
	for key, value := range node {
		properties, isMap := value.(map[string]any)
		switch {
		case key == "description":
		case key == "items" || key == "additionalProperties":
			lean[key] = withoutDescriptions(value)
		case key == "properties" && isMap:
			inner := make(map[string]any, len(properties))
			for name, property := range properties {
				inner[name] = withoutDescriptions(property)
			}
			lean[key] = inner
		default:
			lean[key] = value
		}
	}
	return lean
}

// validate takes the API server's steps for a new object, on a copy of its
// fields. Nulls stay in, as they do under server-side apply, which Flux uses.
// It runs the CEL rules only if withRules is set.
func (s *customSchema) validate(fields map[string]any, withRules bool) (unknown []string, errs field.ErrorList) {
	ctx := context.Background()
	object := manifest.Clone(fields)
	unknown = pruning.PruneWithOptions(object, s.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	malformed, inMetadata := objectmeta.CoerceWithOptions(nil, object, s.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	unknown = append(unknown, inMetadata...)
	if malformed != nil {
		return unknown, field.ErrorList{malformed}
	}
	defaulting.Default(object, s.structural)
	if s.ownStatus {
		delete(object, "status")
	}
	errs = slices.Concat(
		validation.ValidateCustomResource(nil, object, s.openAPI),
		objectmeta.Validate(ctx, nil, object, s.structural, false),
		listtype.ValidateListSetsAndMaps(nil, s.structural, object),
	)
	if withRules && len(unknown) == 0 && !slices.ContainsFunc(errs, blocksRules) {
		broken, _ := s.rules().Validate(ctx, nil, s.structural, object, nil, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	return unknown, errs
}

// blocksRules reports whether an error leaves an object in a shape that CEL
// rules are not written for.
func blocksRules(err *field.Error) bool {
	switch err.Type {
	case field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid:
		return true
	}
	return false
}
