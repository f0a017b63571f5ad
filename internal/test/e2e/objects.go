//go:build e2e

package e2e

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"platen.dev/platen/internal/manifest"
)

// Apply applies YAML documents server-side, and returns them.
func (c *Cluster) Apply(yaml string) []*manifest.Object {
	c.t.Helper()
	objects, err := c.applyAs("e2e", yaml)
	check(c.t, err)
	return objects
}

func (c *Cluster) applyAs(manager, yaml string) ([]*manifest.Object, error) {
	objects, problems := manifest.Decode("input.yaml", []byte(yaml))
	if problems.HasErrors() {
		return nil, problems
	}
	for _, o := range objects {
		resource, err := c.resource(o.Kind(), o.Namespace())
		if err != nil {
			return nil, err
		}
		options := metav1.ApplyOptions{FieldManager: manager, Force: true}
		if _, err := resource.Apply(c.t.Context(), o.Name(), &unstructured.Unstructured{Object: o.Fields}, options); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Get returns the object KIND/NAME or KIND/NAMESPACE/NAME. It returns nil for one
// that is gone or going: no controller runs that would finish a deletion.
func (c *Cluster) Get(reference string) *manifest.Object {
	c.t.Helper()
	o, err := c.get(reference)
	check(c.t, err)
	return o
}

func (c *Cluster) get(reference string) (*manifest.Object, error) {
	resource, name, err := c.locate(reference)
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live, err := resource.Get(c.t.Context(), name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && live.GetDeletionTimestamp() != nil:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &manifest.Object{Fields: live.Object}, nil
}

func (c *Cluster) locate(reference string) (resource dynamic.ResourceInterface, name string, err error) {
	kind, name, _ := strings.Cut(reference, "/")
	namespace, name, isNamespaced := strings.Cut(name, "/")
	if !isNamespaced {
		namespace, name = "", namespace
	}
	resource, err = c.resource(kind, namespace)
	return resource, name, err
}

func (c *Cluster) resource(kind, namespace string) (dynamic.ResourceInterface, error) {
	mapping, err := c.mappingOf(kind)
	if err != nil {
		return nil, err
	}
	return c.client.Resource(mapping.Resource).Namespace(namespace), nil
}

// mappingOf looks at the server again for a kind that it does not know yet.
func (c *Cluster) mappingOf(kind string) (*meta.RESTMapping, error) {
	singular := schema.GroupVersionResource{Resource: strings.ToLower(kind)}
	gvk, err := c.mapper.KindFor(singular)
	if meta.IsNoMatchError(err) {
		c.mapper.Reset()
		gvk, err = c.mapper.KindFor(singular)
	}
	if err != nil {
		return nil, err
	}
	return c.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
}
