package limit

import (
	"runtime/debug"
	"runtime/metrics"
)

// maxStacks is the most that all stacks together may take. A real render needs a
// few megabytes. Go ends the process when one stack overflows, and that cannot be
// recovered from, so a Guard must stop the command well before.
const maxStacks = 512 << 20

// raiseStackLimit lets a stack double once more than Go's default does. That
// leaves the command time to exit after a stack has reached maxStacks.
func raiseStackLimit() { debug.SetMaxStack(2 * maxStacks) }

// collectBelow has Go collect garbage before the process holds more than size. A
// lower GOMEMLIMIT stays in force.
func collectBelow(size Size) {
	current := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(current, int64(size)))
}

// usage is the memory of the process at one moment.
type usage struct {
	// live is what the last collection found in use.
	live   Size
	stacks Size
	// held is all that Go has taken from the system, garbage included.
	held Size
}

func readUsage() usage {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) Size { return Size(samples[i].Value.Uint64()) }
	return usage{live: size(0), stacks: size(1), held: size(2) - size(3)}
}

// exceeds reports whether the process needs more than limit. Garbage does not
// count, so that the verdict does not depend on when Go collects. But work that
// takes memory faster than Go collects is stopped at twice the limit.
func (u usage) exceeds(limit Size) bool {
	return u.live+u.stacks > limit || u.held/2 > limit
}
