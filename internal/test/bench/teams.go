//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// teams is the size of the small catalogue workload. The large one has ten times as many.
const teams = 200

// teamRows measures platforms that use the catalogue as `platen add app` sets it up.
func (b bench) teamRows() ([]row, error) {
	small := filepath.Join(b.dir, "teams")
	large := filepath.Join(b.dir, "many-teams")
	if err := b.writeTeams(small, teams); err != nil {
		return nil, err
	}
	if err := b.writeTeams(large, 10*teams); err != nil {
		return nil, err
	}
	var few, cold, unchanged, selected, edited samples
	for run := range b.runs {
		if err := b.renderCold(small, &few); err != nil {
			return nil, err
		}
		if err := b.renderCold(large, &cold); err != nil {
			return nil, err
		}
		if err := b.render(large, &unchanged); err != nil {
			return nil, err
		}
		if err := b.render(large, &selected, "prod/t0007/api"); err != nil {
			return nil, err
		}
		if err := writeFiles(large, map[string]string{teamsFile: teamsText(10*teams, run+1)}); err != nil {
			return nil, err
		}
		if err := b.render(large, &edited); err != nil {
			return nil, err
		}
	}
	const itself = "its cold render"
	return []row{
		{work: fmt.Sprintf("%d catalogue teams, cold", 10*teams), platen: cold, baselineName: fmt.Sprintf("platen, %d", teams), baseline: few},
		{work: "the same, nothing changed", platen: unchanged, baselineName: itself, baseline: cold},
		{work: "the same, one instance selected", platen: selected, baselineName: itself, baseline: cold},
		{work: "the same, one team edited", platen: edited, baselineName: itself, baseline: cold},
	}, nil
}

// teamsFile takes the place of the platform that `platen init` writes.
const teamsFile = "platform/platform.cue"

// writeTeams starts a repository with platen's own commands, and adds the teams.
func (b bench) writeTeams(dir string, count int) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := writeFiles(dir, nil); err != nil {
		return err
	}
	if _, err := measure(dir, "out/init.txt", b.platen, "init"); err != nil {
		return err
	}
	if _, err := measure(dir, "out/add.txt", b.platen, "add", "app"); err != nil {
		return err
	}
	return writeFiles(dir, map[string]string{teamsFile: teamsText(count, 0)})
}

// teamsText returns a platform in which each team has two apps. One of them is called
// by the other and by the next team. The number edit goes into one image tag.
func teamsText(count, edit int) string {
	var text strings.Builder
	text.WriteString(`package platform

edition: 2
clusters: prod: {
	kubeVersion: "1.34"
	facts: {domain: "example.com", ingress: namespace: "edge"}
}
`)
	for i := range count {
		version := 0
		if i == 0 {
			version = edit
		}
		fmt.Fprintf(&text, `projects: t%04[1]d: {
	clusters: prod: {}
	config: {owners: ["team-%[1]d"], volumes: data: size: "1Gi"}
	components: web: {path: "components/app", config: {image: "registry.example.com/web-%[1]d:1.%[2]d", ingress: {}, env: API: "http://api"}}
	components: api: {path: "components/app", config: {image: "registry.example.com/api-%[1]d:1.0", callers: ["web", "t%04[3]d/web"], volumes: data: path: "/data"}}
}
`, i, version, (i+1)%count)
	}
	return text.String()
}
