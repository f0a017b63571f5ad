//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// publishRows measures `platen publish` of one edited project, beside `platen render` of such an edit.
func (b bench) publishRows() ([]row, error) {
	dir := filepath.Join(b.dir, "published")
	count := 10 * b.projects
	if err := b.writePublished(dir, count); err != nil {
		return nil, err
	}
	var rendered, published samples
	for run := range b.runs {
		if err := writeProjects(dir, count, 2*run+1); err != nil {
			return nil, err
		}
		if err := b.render(dir, &rendered); err != nil {
			return nil, err
		}
		if err := writeProjects(dir, count, 2*run+2); err != nil {
			return nil, err
		}
		if err := git(dir, "commit", "--all", "--message", "Edit a project"); err != nil {
			return nil, err
		}
		s, err := measure(dir, "out/publish.txt", b.platen, "publish")
		if err != nil {
			return nil, err
		}
		published = append(published, s)
	}
	work := fmt.Sprintf("publish of one edit in %d projects", count)
	return []row{{work: work, platen: published, baselineName: "platen render", baseline: rendered}}, nil
}

// writePublished makes a git repository of rendered projects. Its objects are packed, as a clone's are.
func (b bench) writePublished(dir string, count int) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := writeProjects(dir, count, 0); err != nil {
		return err
	}
	if err := writeFiles(dir, map[string]string{".gitignore": "/out/\n"}); err != nil {
		return err
	}
	if err := b.render(dir, &samples{}); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--initial-branch", "main"},
		{"config", "user.name", "bench"},
		{"config", "user.email", "bench@example.com"},
		// A collection in the background would disturb the measurements.
		{"config", "gc.auto", "0"},
		{"config", "maintenance.auto", "false"},
		{"add", "--all"},
		{"commit", "--message", "Add the projects"},
		{"gc"},
	} {
		if err := git(dir, args...); err != nil {
			return err
		}
	}
	return nil
}

func git(dir string, args ...string) error {
	_, err := measure(dir, "out/git.txt", "git", args...)
	return err
}
