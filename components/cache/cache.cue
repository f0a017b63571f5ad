// Package cache is a Valkey cache: a Kustomize base with its image pinned.
package cache

kustomize: base: path: "base"

kustomization: images: [{name: "valkey", newName: "valkey/valkey", newTag: "8.1.3"}]
