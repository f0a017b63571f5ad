//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// waveRows measures projects on three clusters with promotion, beside the same without.
func (b bench) waveRows() ([]row, error) {
	plain := filepath.Join(b.dir, "no-waves")
	waves := filepath.Join(b.dir, "waves")
	if err := writeWaves(plain, b.projects, ""); err != nil {
		return nil, err
	}
	if err := writeWaves(waves, b.projects, `promotion: waves: ["dev", "staging", "prod"]`); err != nil {
		return nil, err
	}
	if _, err := measure(waves, "out/promote.txt", b.platen, "promote", "--init", "--no-cache"); err != nil {
		return nil, err
	}
	var without, with samples
	for range b.runs {
		if err := b.renderCold(plain, &without); err != nil {
			return nil, err
		}
		if err := b.renderCold(waves, &with); err != nil {
			return nil, err
		}
	}
	work := fmt.Sprintf("%d projects in three waves, cold", b.projects)
	return []row{{work: work, platen: with, baselineName: "platen, no waves", baseline: without}}, nil
}

// writeWaves writes the projects of writeProjects for three clusters, with one more line.
func writeWaves(dir string, count int, line string) error {
	if err := writeProjects(dir, count, 0); err != nil {
		return err
	}
	const name = "platform/platform.cue"
	platform, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	text := strings.ReplaceAll(string(platform), "clusters: prod: {}", "clusters: {dev: {}, staging: {}, prod: {}}")
	text += "clusters: {dev: kubeVersion: \"1.34\", staging: kubeVersion: \"1.34\"}\n" + line + "\n"
	return writeFiles(dir, map[string]string{name: text})
}
