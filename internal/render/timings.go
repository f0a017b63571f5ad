package render

import (
	"time"

	"platen.dev/platen/internal/spec"
)

// Timings say where the time of a render went.
type Timings struct {
	// Load, Build and Order are wall times: evaluating the platform, rendering
	// the instances, and the work on each cluster as a whole.
	Load, Build, Order time.Duration
	Instances          []InstanceTiming
}

// InstanceTiming is the time that one instance took on its worker.
type InstanceTiming struct {
	Address spec.Address
	Cached  bool
	// Steps is indexed by Step.
	Steps [stepCount]time.Duration
}

// Step is a part of rendering an instance.
type Step int

// The steps, in the order in which they run.
const (
	StepCUE Step = iota
	StepHelm
	StepKustomize
	StepFiles
	StepPatches
	StepChecks
	StepYAML
	StepCache
	stepCount
)

// String gives the step's name.
func (s Step) String() string {
	return [...]string{"cue", "helm", "kustomize", "files", "patches", "checks", "yaml", "cache"}[s]
}

// Total adds up the steps.
func (t InstanceTiming) Total() (total time.Duration) {
	for _, d := range t.Steps {
		total += d
	}
	return total
}

// measure starts a step and returns the function that ends it.
func (t *InstanceTiming) measure(step Step) func() {
	start := time.Now()
	return func() { t.Steps[step] += time.Since(start) }
}
