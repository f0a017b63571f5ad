//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// projectRows measures platforms of many small projects, beside `cue export`.
func (b bench) projectRows() ([]row, error) {
	small := filepath.Join(b.dir, "projects")
	large := filepath.Join(b.dir, "many-projects")
	if err := writeProjects(small, b.projects, 0); err != nil {
		return nil, err
	}
	if err := writeProjects(large, 10*b.projects, 0); err != nil {
		return nil, err
	}
	var export, cold, edited, many samples
	for run := range b.runs {
		s, err := measure(small, "out/export.yaml", b.cue, "export", "./export", "--expression", "objects", "--out", "yaml")
		if err != nil {
			return nil, err
		}
		export = append(export, s)
		if err := b.renderCold(small, &cold); err != nil {
			return nil, err
		}
		if err := writeProjects(small, b.projects, run+1); err != nil {
			return nil, err
		}
		if err := b.render(small, &edited); err != nil {
			return nil, err
		}
		if err := b.renderCold(large, &many); err != nil {
			return nil, err
		}
	}
	return []row{
		{work: fmt.Sprintf("%d projects, cold", b.projects), platen: cold, baselineName: "cue export", baseline: export},
		{work: "the same, one project edited", platen: edited, baselineName: "cue export", baseline: export},
		{work: fmt.Sprintf("%d projects, cold", 10*b.projects), platen: many, baselineName: fmt.Sprintf("platen, %d", b.projects), baseline: cold},
	}, nil
}

// writeProjects writes the same projects twice: as a platform, and as one CUE
// package that yields the same objects. The number edit goes into the first
// project's image tag, so that a new number changes that project alone.
func writeProjects(dir string, count, edit int) error {
	var platform, export strings.Builder
	platform.WriteString("package platform\n\nedition: 2\nclusters: prod: kubeVersion: \"1.34\"\n")
	expansion, _ := workload.ReadFile("workload/project.cue.txt")
	fmt.Fprintf(&export, "package export\n\n#Project: {\ninstance: namespace: string\n%s}\n", expansion)
	export.WriteString(`objects: [
	for name, settings in _projects
	let project = #Project & {instance: namespace: name, config: settings}
	for _, named in project.resources for _, object in named {object},
]
`)
	for i := range count {
		version := 0
		if i == 0 {
			version = edit
		}
		config := fmt.Sprintf(`{owner: "team-%d", image: "registry.example.com/app-%d:1.%d", replicas: %d}`, i%50, i, version, 1+i%4)
		fmt.Fprintf(&platform, "projects: p%05d: {\n\tclusters: prod: {}\n\tconfig: %s\n}\n", i, config)
		fmt.Fprintf(&export, "_projects: p%05d: %s\n", i, config)
	}
	return writeFiles(dir, map[string]string{
		moduleFile:                       moduleText,
		"platform/platform.cue":          platform.String(),
		"components/project/project.cue": "package project\n\nimport \"platen.dev/platen\"\n\ninstance: platen.#Instance\n" + string(expansion),
		"export/export.cue":              export.String(),
	})
}
