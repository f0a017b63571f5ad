package helm

import (
	"runtime"

	"platen.dev/platen/internal/helm/engine"
)

// execution is one run of a chart's templates.
type execution struct {
	*tracer
	// given holds the user's values that the execution was prepared with.
	given    map[string]any
	prepared engine.Prepared
	// chart has only the enabled subcharts, under their aliases.
	chart        *engine.Enabled
	capabilities engine.Capabilities
	// texts holds the output of each template, by Helm's name for it.
	texts map[string]string
}

// mode holds the ways in which executions of one release can differ, values apart.
type mode struct {
	// flip selects the unstable calls that give their second result. nil selects none.
	flip func(call) bool
	// allowsCycles lets templates put a map inside itself.
	allowsCycles bool
	// probe is nil unless the execution is there to answer a question about the templates.
	probe *probe
}

// values returns the user's values laid over the defaults.
func (run *execution) values() map[string]any { return run.prepared.Values() }

// rerender runs the templates again, with other values or with the unstable
// calls that flip selects turning out otherwise.
func (rel *release) rerender(values map[string]any, flip func(call) bool) (*execution, error) {
	run, err := rel.prepare(values)
	if err != nil {
		return nil, err
	}
	run.flip = flip
	return rel.execute(run)
}

// execute runs the templates of a prepared execution. Some guards have to start
// over, so it returns the execution that gave the result.
func (rel *release) execute(run *execution) (*execution, error) {
	run, err := rel.attempt(run)
	if run.firstCycle != nil && !run.allowsCycles {
		return rel.executeWithCycles(run)
	}
	return run, err
}

// attempt runs the templates. All jobs share one heap, so its growth proves nothing
// against a chart. An execution that sees too much starts over while no other job runs.
func (rel *release) attempt(run *execution) (*execution, error) {
	err := rel.runEngine(run)
	if !run.budget.outgrewHeap {
		return run, err
	}
	run = rel.restart(run, run.mode)
	rel.alone(func() {
		runtime.GC()
		err = rel.runEngine(run)
	})
	return run, err
}

// restart prepares an execution like run, whose templates may have changed its values.
func (rel *release) restart(run *execution, m mode) *execution {
	// These values have been prepared once, so there can be no error.
	fresh, _ := rel.prepare(run.given)
	fresh.mode = m
	return fresh
}

func (rel *release) runEngine(run *execution) (err error) {
	if run.probe != nil {
		restore := run.probe.install(run.chart)
		defer restore()
	}
	run.texts, err = run.prepared.Render(engine.Cluster{Capabilities: run.capabilities, Client: run.tracer})
	return err
}
