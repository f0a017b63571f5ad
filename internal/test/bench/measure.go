//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// sample is the cost of one run, measured from the start of the process to its exit.
type sample struct {
	wall, cpu time.Duration
	peak      int64 // bytes
}

type samples []sample

// median returns the median times and the highest peak.
func (s samples) median() sample {
	var (
		walls, cpus []time.Duration
		peak        int64
	)
	for _, one := range s {
		walls = append(walls, one.wall)
		cpus = append(cpus, one.cpu)
		peak = max(peak, one.peak)
	}
	slices.Sort(walls)
	slices.Sort(cpus)
	return sample{wall: walls[len(s)/2], cpu: cpus[len(s)/2], peak: peak}
}

func (s samples) String() string {
	m := s.median()
	return fmt.Sprintf("%.2f s\t%.2f s\t%d MiB", m.wall.Seconds(), m.cpu.Seconds(), m.peak>>20)
}

// measure runs a program in dir, with its standard output in the file out.
func measure(dir, out, program string, args ...string) (sample, error) {
	file, err := os.Create(filepath.Join(dir, out))
	if err != nil {
		return sample{}, err
	}
	defer file.Close()
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Stdout = file
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), "PLATEN_CACHE_DIR="+dir+".cache", "KUBECONFIG="+os.DevNull)
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%.2000s", filepath.Base(program), err, &stderr)
	}
	s := sample{wall: time.Since(start), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	s.peak = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	// macOS counts Maxrss in bytes, and other systems in KiB.
	if runtime.GOOS != "darwin" {
		s.peak <<= 10
	}
	return s, nil
}

// render measures `platen render` with whatever cache and rendered/ there are.
func (b bench) render(dir string, into *samples, selectors ...string) error {
	s, err := measure(dir, "out/platen.txt", b.platen, append([]string{"render"}, selectors...)...)
	*into = append(*into, s)
	return err
}

// renderCold measures `platen render` without a cache or a rendered/. Both folders
// are moved away and not deleted, because a file system that has just freed many
// files is slow to make new ones.
func (b bench) renderCold(dir string, into *samples) error {
	trash, err := os.MkdirTemp(b.dir, "trash-")
	if err != nil {
		return err
	}
	for _, old := range []string{filepath.Join(dir, "rendered"), dir + ".cache"} {
		err := os.Rename(old, filepath.Join(trash, filepath.Base(old)))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	// Earlier runs' writes must not be flushed during the measurement.
	syscall.Sync()
	return b.render(dir, into)
}

// The file that makes a folder the root of a repository, and its text.
const (
	moduleFile = "cue.mod/module.cue"
	moduleText = "module: \"example.com/bench@v0\"\nlanguage: version: \"v0.16.0\"\n"
)

// writeFiles writes files below dir, and makes the folder out/ for what programs print.
func writeFiles(dir string, files map[string]string) error {
	if err := os.MkdirAll(filepath.Join(dir, "out"), 0o777); err != nil {
		return err
	}
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}
