package helm

import (
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// Limits on one rendering of one release, far above what real charts need.
const (
	maxSteps       = 1_000_000 // turns of loops and nested templates; items of a generated list
	maxOutputBytes = 64 << 20
	maxHeapGrowth  = 500 << 20
	maxMergeFrames = 30_000  // of Go's stack: above what 1,000 levels of include take
	maxTplFrames   = 5000    // of Go's stack: a few hundred levels of tpl
	maxFrames      = 100_000 // beyond Helm's own limit of 1,000 levels of include
)

// budget tracks an execution against the limits.
type budget struct {
	steps    int
	tplCalls int
	// heapLimit is 0 until the heap has been sampled once.
	heapLimit   uint64
	heapSampled time.Time
	// outgrewHeap means that the heap, which other jobs share, has stopped the execution.
	outgrewHeap bool
	// exceeded is the limit that stopped the execution. It is kept here because
	// Helm returns only the text of an error.
	exceeded *limitError
}

type limitError struct {
	site    int
	message string
}

func (e *limitError) Error() string { return e.message }

// exceed records that a limit is passed, and returns the error that stops the execution.
func (c callback) exceed(format string, args ...any) error {
	c.tracer.budget.exceeded = &limitError{c.site, fmt.Sprintf(format, args...)}
	return c.tracer.budget.exceeded
}

// Step starts each turn of a loop, and each template that calls another. It prints nothing.
func (c callback) Step() (string, error) {
	b := &c.tracer.budget
	b.steps++
	if b.steps > maxSteps {
		return "", c.exceed("the chart's loops and templates run more than %d times", maxSteps)
	}
	if b.steps%2048 == 0 && stackExceeds(maxFrames) {
		return "", c.exceed("a template calls itself without end")
	}
	if b.heapOverrun() {
		b.outgrewHeap = true
		return "", c.exceed("the chart's templates keep using more memory")
	}
	return "", nil
}

// heapOverrun is the last resort against a loop that doubles a string: running
// out of memory cannot be recovered from.
func (b *budget) heapOverrun() bool {
	if time.Since(b.heapSampled) < time.Millisecond {
		return false
	}
	b.heapSampled = time.Now()
	heap := heapBytes()
	if b.heapLimit == 0 {
		b.heapLimit = heap + maxHeapGrowth
	}
	if heap < b.heapLimit {
		return false
	}
	runtime.GC()
	return heapBytes() >= b.heapLimit
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// descend bounds the recursion of tpl, as Helm does only for include.
func (c callback) descend() error {
	const sampleEvery = 32
	b := &c.tracer.budget
	b.tplCalls++
	if b.tplCalls%sampleEvery == 0 && stackExceeds(maxTplFrames) {
		return c.exceed("tpl calls itself without end")
	}
	return nil
}

func stackExceeds(frames int) bool { return runtime.Callers(frames, make([]uintptr, 1)) > 0 }

func (c callback) checkSize(function string, size float64, limit int) error {
	if size > float64(limit) {
		return c.exceed("%s is asked for a result of size %.0f, and the limit is %d", function, size, limit)
	}
	return nil
}

var sprigFunctions = sync.OnceValue(sprig.GenericFuncMap)

// original returns the function that a method of callback has replaced.
func original[F any](name string) F { return sprigFunctions()[name].(F) }

// Repeat is repeat, within limits.
func (c callback) Repeat(count int, text string) (string, error) {
	if err := c.checkSize("repeat", float64(count)*float64(len(text)), maxOutputBytes); err != nil {
		return "", err
	}
	return strings.Repeat(text, count), nil
}

// Until is until, within limits.
func (c callback) Until(count int) ([]int, error) {
	if err := c.checkSize("until", span(0, count, 1), maxSteps); err != nil {
		return nil, err
	}
	return original[func(int) []int]("until")(count), nil
}

// UntilStep is untilStep, within limits.
func (c callback) UntilStep(start, stop, step int) ([]int, error) {
	if err := c.checkSize("untilStep", span(start, stop, step), maxSteps); err != nil {
		return nil, err
	}
	return original[func(int, int, int) []int]("untilStep")(start, stop, step), nil
}

// Seq is seq, within limits.
func (c callback) Seq(bounds ...int) (string, error) {
	var size float64
	switch len(bounds) {
	case 1:
		size = span(0, bounds[0], 1)
	case 2:
		size = span(bounds[0], bounds[1], 1)
	case 3:
		size = span(bounds[0], bounds[2], bounds[1])
	}
	if err := c.checkSize("seq", size, maxSteps); err != nil {
		return "", err
	}
	return original[func(...int) string]("seq")(bounds...), nil
}

// span returns how many items lie from start to stop. It is a float, which cannot overflow.
func span(start, stop, step int) float64 {
	if step == 0 {
		return 0
	}
	return math.Abs((float64(stop) - float64(start)) / float64(step))
}
