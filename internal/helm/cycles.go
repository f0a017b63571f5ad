package helm

import (
	"errors"
	"reflect"
	"slices"

	"dario.cat/mergo"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// A template can put a map inside itself with set or merge. That alone is harmless,
// and charts do it to pass on their context. But whatever then prints or copies
// the map overflows Go's stack, which ends the process.
//
// So the first such cycle stops the execution. The chart then runs with a probe
// that checks every value before it is printed or given to a function. If none
// holds a cycle, the chart runs once more, unchecked, for its output.

var errCycle = errors.New("a map is inside itself")

// executeWithCycles starts over an execution that has made a cycle.
func (rel *release) executeWithCycles(stopped *execution) (*execution, error) {
	checked, err := rel.attempt(rel.restart(stopped, mode{flip: stopped.flip, allowsCycles: true, probe: rel.chart.cycleProbe()}))
	checked.firstCycle = stopped.firstCycle
	if checked.cycleUse != nil || checked.budget.exceeded != nil {
		return checked, err
	}
	return rel.attempt(rel.restart(stopped, mode{flip: stopped.flip, allowsCycles: true}))
}

// cycleProblem is the error of an execution that has used a cycle.
func (run *execution) cycleProblem(sites []site) diag.Problem {
	problem := diag.Errorf(code.TemplateFailed, sites[run.cycleUse.site].position(), "a map is inside itself, so %s would never end", run.cycleUse.function)
	const advice = "store a deepCopy of the map instead, or leave the key out with omit"
	if run.firstCycle == nil {
		return problem.WithHint(advice)
	}
	made := sites[run.firstCycle.site].position()
	return problem.WithHint("%s puts a map inside itself at %s;\n"+advice, run.firstCycle.function, made).Naming(made)
}

// Set is set, and notices a cycle.
func (c callback) Set(dict map[string]any, key string, value any) (map[string]any, error) {
	dict[key] = value
	return dict, c.noticeCycle("set", value)
}

func (c callback) Merge(into map[string]any, sources ...map[string]any) (any, error) {
	return c.quietly(c.merge("merge", into, sources))
}

func (c callback) MergeOverwrite(into map[string]any, sources ...map[string]any) (any, error) {
	return c.quietly(c.merge("mergeOverwrite", into, sources, mergo.WithOverride))
}

func (c callback) MustMerge(into map[string]any, sources ...map[string]any) (any, error) {
	return c.merge("mustMerge", into, sources)
}

func (c callback) MustMergeOverwrite(into map[string]any, sources ...map[string]any) (any, error) {
	return c.merge("mustMergeOverwrite", into, sources, mergo.WithOverride)
}

// quietly turns a failed merge into "", as sprig does where the name has no "must".
func (callback) quietly(merged any, err error) (any, error) {
	if err != nil && !errors.Is(err, errCycle) {
		return "", nil //nolint:nilerr // templates rely on this result
	}
	return merged, err
}

// merge calls the library that sprig calls. It cannot go through sprig, because
// one merge can both make a cycle and follow it, and so must be stopped from within.
func (c callback) merge(function string, into map[string]any, sources []map[string]any, options ...func(*mergo.Config)) (any, error) {
	options = append(options, mergo.WithTransformers(&mergeGuard{}))
	for _, source := range sources {
		// A new cycle must pass through something that came from the source. Searching
		// all of into instead would be slow for a map that a loop keeps adding to.
		incoming := containersIn(source)
		err := mergo.Merge(&into, source, options...)
		if errors.Is(err, errCycle) {
			c.tracer.cycleUse = &call{c.site, function}
		}
		if err != nil {
			return nil, err
		}
		if err := c.noticeCycle(function, incoming); err != nil {
			return nil, err
		}
	}
	return into, nil
}

// mergeGuard stops a merge that descends without end.
type mergeGuard struct{ steps int }

// Transformer implements mergo.Transformers, which is asked at each step of a merge.
func (g *mergeGuard) Transformer(reflect.Type) func(_, _ reflect.Value) error {
	const sampleEvery = 4096
	g.steps++
	if g.steps%sampleEvery == 0 && stackExceeds(maxMergeFrames) {
		return func(_, _ reflect.Value) error { return errCycle }
	}
	return nil
}

// noticeCycle stops the execution if a function has made a cycle within value.
func (c callback) noticeCycle(function string, value any) error {
	if c.tracer.allowsCycles || !holdsCycle(value) {
		return nil
	}
	c.tracer.firstCycle = &call{c.site, function}
	return errCycle
}

// Finite passes on a value that holds no cycle. user names what is about to read it.
func (c callback) Finite(user string, value any) (any, error) {
	if holdsCycle(value) {
		c.tracer.cycleUse = &call{c.site, user}
		return nil, errCycle
	}
	return value, nil
}

// checkForCycles is the edit of the probe: it sends through Finite what an action
// prints, and the arguments of each function that may read all of a value.
func checkForCycles(e *editor, a action) {
	finite := func(at token, user string) string { return e.method(at, "Finite") + ` "` + user + `"` }
	for i, t := range a {
		if !a.callsDeepFunction(i) {
			continue
		}
		end := a.commandEnd(i)
		position := 0
		for start := i + 1; start < end; start = a.operandEnd(start) {
			position++
			// A constant is left alone, because it takes its type from the parameter.
			isConstant := a[start].kind != tokenField && a[start].kind != tokenOpen
			if !isConstant && !isStored(t.text, position) {
				e.passOperand(a, start, finite(t, t.text))
			}
		}
		// A value that is piped in comes after the other arguments.
		if a.text(i-1) == "|" && !isStored(t.text, position+1) {
			e.insert(t.start, finite(t, t.text)+" | ")
		}
	}
	if a.prints() {
		last := a[len(a)-1]
		if last.kind != tokenPipe {
			e.insert(last.end, " |")
		}
		e.insert(last.end, " "+finite(a[0], "printing it"))
	}
}

// isStored reports whether an argument, counted from 1, is a value of dict. That
// function prints its keys, but only stores its values.
func isStored(function string, position int) bool { return function == "dict" && position%2 == 0 }

// callsDeepFunction reports whether token i calls a function that may read all of a value.
func (a action) callsDeepFunction(i int) bool {
	if !a.startsCommand(i) || !a[i].isFunction() || a.isChained(i) {
		return false
	}
	if a[i].text == "eq" || a[i].text == "ne" {
		// These print the maps that they cannot compare, but any map can be compared with nil.
		return !slices.ContainsFunc(a[i:a.commandEnd(i)], func(t token) bool { return t.text == "nil" })
	}
	return !isShallow(a[i].text)
}

// isShallow reports whether a function is sure to end, whatever its arguments hold.
// A function that is not listed counts as one that may not.
func isShallow(function string) bool {
	switch function {
	case "and", "or", "not", "len", "index", "include", "tpl", "lookup", "required",
		"default", "empty", "coalesce", "all", "any", "ternary", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf", "deepEqual",
		"get", "unset", "hasKey", "pluck", "keys", "pick", "omit", "dig",
		"list", "tuple", "append", "push", "prepend", "concat", "first", "rest", "last", "initial", "reverse",
		"compact", "uniq", "without", "has", "mustAppend", "mustPush", "mustPrepend", "mustFirst", "mustRest", "mustLast",
		"mustInitial", "mustReverse", "mustCompact", "mustUniq", "mustWithout", "mustHas":
		return true
	}
	return false
}

// holdsCycle reports whether a map or list within value leads back to itself.
func holdsCycle(value any) bool { return (&cycleSearch{}).finds(value) }

// containersIn returns value and the maps and lists within it, up to the first cycle.
func containersIn(value any) []any {
	var search cycleSearch
	search.finds(value)
	return search.visited
}

// container identifies a map or a list.
type container struct {
	address uintptr
	length  int
}

// cycleSearch visits each container once, however many others hold it.
type cycleSearch struct {
	// isOpen is true for the containers that are being searched, and false for those that are done.
	isOpen  map[container]bool
	visited []any
}

func (s *cycleSearch) finds(value any) bool {
	switch value.(type) {
	case map[string]any, []any, [][]any:
	default:
		// Each version of Helm has a map type of its own for .Values.
		plain := reflect.TypeFor[map[string]any]()
		isNamedMap := value != nil && reflect.TypeOf(value).AssignableTo(plain)
		return isNamedMap && s.finds(reflect.ValueOf(value).Convert(plain).Interface())
	}
	reflected := reflect.ValueOf(value)
	id := container{reflected.Pointer(), reflected.Len()}
	if isOpen, isKnown := s.isOpen[id]; isKnown {
		return isOpen
	}
	if s.isOpen == nil {
		s.isOpen = map[container]bool{}
	}
	s.visited = append(s.visited, value)
	s.isOpen[id] = true
	found := s.findsWithin(value)
	s.isOpen[id] = false
	return found
}

func (s *cycleSearch) findsWithin(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			if s.finds(inner) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, s.finds)
	case [][]any:
		return slices.ContainsFunc(value, func(chunk []any) bool { return s.finds(chunk) })
	}
	return false
}
