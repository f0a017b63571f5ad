//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// baseObjects is the size of the small Kustomize base. The large one has ten times as many.
const baseObjects = 200

// baseRows measures a Kustomize base whose prefix renames objects that refer to each other.
func (b bench) baseRows() ([]row, error) {
	small := filepath.Join(b.dir, "base")
	large := filepath.Join(b.dir, "large-base")
	if err := writeBase(small, baseObjects); err != nil {
		return nil, err
	}
	if err := writeBase(large, 10*baseObjects); err != nil {
		return nil, err
	}
	var few, many samples
	for range b.runs {
		if err := b.renderCold(small, &few); err != nil {
			return nil, err
		}
		if err := b.renderCold(large, &many); err != nil {
			return nil, err
		}
	}
	work := fmt.Sprintf("a base of %d objects with a prefix, cold", 10*baseObjects)
	return []row{{work: work, platen: many, baselineName: fmt.Sprintf("platen, %d", baseObjects), baseline: few}}, nil
}

// writeBase writes a base of about count objects. Each Deployment names a ConfigMap and a
// ServiceAccount of its own, and one generated ConfigMap that all of them share.
func writeBase(dir string, count int) error {
	const objectsPerService = 4
	service, _ := workload.ReadFile("workload/service.yaml")
	var objects strings.Builder
	for i := range count / objectsPerService {
		objects.WriteString(strings.ReplaceAll(string(service), "NAME", fmt.Sprintf("service-%04d", i)))
	}
	return writeFiles(dir, map[string]string{
		moduleFile:                          moduleText,
		"platform/platform.cue":             "package platform\n\nedition: 2\nclusters: prod: {kubeVersion: \"1.34\", components: shop: {}}\n",
		"components/shop/shop.cue":          "package shop\n\nkustomize: shop: path: \"base\"\n",
		"components/shop/base/objects.yaml": objects.String(),
		"components/shop/base/kustomization.yaml": `namePrefix: shop-
resources: [objects.yaml]
configMapGenerator: [{name: common, literals: [REGION=eu]}]
`,
	})
}
