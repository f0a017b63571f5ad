package live

import (
	"context"
	"errors"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/manifest"
)

// errNotServed is the error for a kind that the server does not have.
var errNotServed = errors.New("the cluster does not serve this kind")

type resourceList struct {
	resources []metav1.APIResource
	err       error
}

// resource is where the objects of one kind and version are.
type resource struct {
	api, plural  string
	isNamespaced bool
}

func (r resource) path(namespace, name string) string {
	if r.isNamespaced && namespace != "" {
		return path.Join(r.api, "namespaces", namespace, r.plural, name)
	}
	return path.Join(r.api, r.plural, name)
}

// resource finds where a kind is served. It asks about that one API only, since a
// full discovery is slow, and fails if any aggregated API is down.
func (c *Client) resource(ctx context.Context, kind manifest.GroupKind, version string) (resource, error) {
	api := path.Join("/apis", kind.Group, version)
	if kind.Group == "" {
		api = path.Join("/api", version)
	}
	list := c.resources.Do(api, func() resourceList {
		var served metav1.APIResourceList
		if err := c.get(ctx, api, &served); err != nil && !apierrors.IsNotFound(err) {
			return resourceList{err: err}
		}
		return resourceList{resources: served.APIResources}
	})
	if list.err != nil {
		return resource{}, list.err
	}
	for _, r := range list.resources {
		if r.Kind == kind.Kind && !strings.Contains(r.Name, "/") {
			return resource{api: api, plural: r.Name, isNamespaced: r.Namespaced}, nil
		}
	}
	return resource{}, errNotServed
}

// anyResource finds a kind in this version or, failing that, in any other.
func (c *Client) anyResource(ctx context.Context, kind manifest.GroupKind, version string) (resource, error) {
	found, err := c.resource(ctx, kind, version)
	if !errors.Is(err, errNotServed) || kind.Group == "" {
		return found, err
	}
	var group metav1.APIGroup
	if err := c.get(ctx, path.Join("/apis", kind.Group), &group); err != nil && !apierrors.IsNotFound(err) {
		return resource{}, err
	}
	for _, other := range group.Versions {
		found, err = c.resource(ctx, kind, other.Version)
		if !errors.Is(err, errNotServed) {
			break
		}
	}
	return found, err
}

// object returns nil for an object that does not exist.
func (c *Client) object(ctx context.Context, path string) (map[string]any, error) {
	var fields map[string]any
	if err := c.get(ctx, path, &fields); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	return fields, nil
}
