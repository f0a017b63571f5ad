package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// swagger is the part of Kubernetes' OpenAPI document that gen reads.
type swagger struct {
	Paths       map[string]struct{ Get, Post, Put *operation }
	Definitions map[string]*definition
}

type operation struct {
	Kind groupVersionKind `json:"x-kubernetes-group-version-kind"`
}

type groupVersionKind struct{ Group, Version, Kind string }

func (g groupVersionKind) apiVersion() string {
	return strings.TrimPrefix(g.Group+"/"+g.Version, "/")
}

type definition struct {
	Ref                  string `json:"$ref"`
	Type, Format         string
	Required             []string
	Properties           map[string]*definition
	Items                *definition
	AdditionalProperties *definition
	Kinds                []groupVersionKind `json:"x-kubernetes-group-version-kind"`
	ListType             string             `json:"x-kubernetes-list-type"`
	ListKeys             []string           `json:"x-kubernetes-list-map-keys"`
	MergeKey             string             `json:"x-kubernetes-patch-merge-key"`
}

func readSwagger(dir string) (spec swagger, err error) {
	data, err := os.ReadFile(filepath.Join(dir, "api", "openapi-spec", "swagger.json"))
	if err == nil {
		err = json.Unmarshal(data, &spec)
	}
	return spec, err
}

// typeName shortens io.k8s.api.core.v1.Pod to core.v1.Pod.
func typeName(definition string) string {
	parts := strings.Split(definition, ".")
	return strings.Join(parts[len(parts)-3:], ".")
}

// endpoint is a kind that discovery lists under a group version.
type endpoint struct {
	apiVersion, kind string
	// resource is the plural name; for a subresource, that of its parent.
	resource                string
	namespaced, subresource bool
}

func (s swagger) endpoints() []endpoint {
	var endpoints []endpoint
	for path, item := range s.Paths {
		for _, op := range []*operation{item.Get, item.Post, item.Put} {
			if op != nil && op.Kind.Kind != "" && !strings.Contains(path, "/watch/") {
				endpoints = append(endpoints, parseEndpoint(path, op.Kind.Kind))
			}
		}
	}
	return endpoints
}

// parseEndpoint reads a path such as /apis/apps/v1/namespaces/{namespace}/deployments/{name}/scale.
func parseEndpoint(path, kind string) endpoint {
	e := endpoint{kind: kind}
	path, rest, _ := strings.Cut(path, "/{name}")
	e.subresource = rest != ""
	e.namespaced = strings.Contains(path, "/namespaces/{namespace}")
	parts := strings.Split(strings.Replace(path, "/namespaces/{namespace}", "", 1), "/")
	// The first two parts are "" and either "api" or "apis".
	e.apiVersion = strings.Join(parts[2:len(parts)-1], "/")
	e.resource = parts[len(parts)-1]
	return e
}

// kindTypes maps "apps/v1/Deployment" to "apps.v1.Deployment".
func (s swagger) kindTypes() map[string]string {
	types := map[string]string{}
	for name, d := range s.Definitions {
		for _, k := range d.Kinds {
			types[k.apiVersion()+"/"+k.Kind] = typeName(name)
		}
	}
	return types
}
