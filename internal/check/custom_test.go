package check

import "testing"

const gadgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-validations: [{rule: has(self.spec), message: a spec is needed}]
        properties:
          spec:
            type: object
            properties:
              size: {type: integer, allOf: [{minimum: 1}]}
              source:
                type: object
                properties: {git: {type: string}, url: {type: string}}
                oneOf: [{required: [git]}, {required: [url]}]
`

// The libraries give the path of these errors only as text, so an upgrade that
// rewords them must fail here.
func TestPathsAreReadFromTheLibrariesWording(t *testing.T) {
	definitions := parse(t, gadgetCRD)
	for _, test := range []struct{ name, fields, want string }{
		{"allOf", "spec: {size: 0}", "spec.size must be greater than or equal to 1"},
		{"oneOf", "spec: {source: {git: a, url: b}}", "spec.source: must validate one and only one schema (oneOf). Found 2 valid alternatives"},
		{"whole object", "", "a spec is needed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			gadget := parse(t, "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}\n"+test.fields)
			expect(t, New().Instance(subject(t, definitions, gadget...)), "Gadget/a: "+test.want)
		})
	}
}
