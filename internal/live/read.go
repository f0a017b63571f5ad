package live

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/manifest"
)

// onlyMetadata asks for objects without their contents.
const onlyMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"

// Recognize says that the caller has made sure which cluster the context is. Open then needs no proof of its own.
func (c *Client) Recognize() { c.isNamed = true }

// Get returns a live object, or nil if the cluster does not have it. A Secret comes without its values.
func (c *Client) Get(ctx context.Context, id manifest.ID) (*manifest.Object, error) {
	found, err := c.anyResource(ctx, id.GroupKind, "v1")
	if errors.Is(err, errNotServed) {
		return nil, nil
	}
	var fields map[string]any
	if err == nil {
		request := c.rest.Get().AbsPath(found.path(id.Namespace, id.Name))
		if id.GroupKind == manifest.SecretKind() {
			request = request.SetHeader("Accept", onlyMetadata)
		}
		err = ignoreNotFound(send(ctx, request, &fields))
	}
	if fields == nil {
		return nil, c.requestError(err, "read "+id.String())
	}
	return &manifest.Object{Fields: fields}, nil
}

// List returns the objects of a custom kind in all namespaces.
func (c *Client) List(ctx context.Context, kind manifest.GroupKind) ([]*manifest.Object, error) {
	found, err := c.anyResource(ctx, kind, "v1")
	if errors.Is(err, errNotServed) {
		return nil, nil
	}
	var list struct {
		Items []map[string]any `json:"items"`
	}
	if err == nil {
		err = c.get(ctx, found.path("", ""), &list)
	}
	objects := make([]*manifest.Object, len(list.Items))
	for i, fields := range list.Items {
		objects[i] = &manifest.Object{Fields: fields}
	}
	return objects, c.requestError(err, "list every "+kind.Kind)
}

// HasSecret reports whether a namespace has a Secret that a label selector picks. It reads no values.
func (c *Client) HasSecret(ctx context.Context, namespace, selector string) (bool, error) {
	secrets := resource{api: "/api/v1", plural: "secrets", isNamespaced: true}
	request := c.rest.Get().AbsPath(secrets.path(namespace, "")).Param("labelSelector", selector).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	var list metav1.PartialObjectMetadataList
	err := send(ctx, request, &list)
	return len(list.Items) > 0, c.requestError(err, "list the Secrets in "+namespace)
}

// Inventory returns what a live Kustomization or HelmRelease has applied.
func Inventory(o *manifest.Object) []manifest.ID {
	var ids []manifest.ID
	for _, item := range manifest.ListAt(o.Fields, "status", "inventory", "entries") {
		if id, ok := (inventoryEntry{ID: manifest.TextAt(item, "id")}).id(); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
