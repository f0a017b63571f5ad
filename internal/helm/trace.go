package helm

import (
	"path"
	"slices"
	"strconv"
	"text/template/parse"

	"platen.dev/platen/internal/helm/engine"
)

// course is the way that an execution took through the templates, by site.
type course struct {
	// entered holds the bodies of if, else, with and range that ran, and the
	// arguments of and and or that were evaluated.
	entered map[int]bool
	// included holds the computed names that were given to include.
	included map[int][]string
	// tplTexts maps each text that was given to tpl to that text with the probe's edits.
	tplTexts map[tplText]string
}

type tplText struct {
	site int
	text string
}

// recordCourse is the edit of the probe that fills in a course.
func recordCourse(e *editor, a action) {
	for i, t := range a {
		hasLiteralName := i+1 < len(a) && a[i+1].kind == tokenText
		if t.text == "include" && !hasLiteralName {
			e.passArgument(a, i, "Included")
		}
		if isLazy(t.text) && !a.isChained(i) {
			for start := i + 1; start < a.commandEnd(i); start = a.operandEnd(start) {
				e.passOperand(a, start, e.method(t, "Evaluated"))
			}
		}
	}
	switch a[0].text {
	case "if", "else", "with", "range":
		e.startBodyWith(a, "Entered")
	}
}

// isLazy reports whether a function evaluates an argument only if the earlier ones leave its result open.
func isLazy(function string) bool { return function == "and" || function == "or" }

// Evaluated records that an argument of a lazy function is needed.
func (c callback) Evaluated(argument any) any {
	c.tracer.course.entered[c.site] = true
	return argument
}

// Entered records that a body runs. It prints nothing.
func (c callback) Entered() string {
	c.tracer.course.entered[c.site] = true
	return ""
}

// Included records the name that is given to include.
func (c callback) Included(name string) string {
	included := c.tracer.course.included
	if !slices.Contains(included[c.site], name) {
		included[c.site] = append(included[c.site], name)
	}
	return name
}

func newCourse() *course {
	return &course{entered: map[int]bool{}, included: map[int][]string{}, tplTexts: map[tplText]string{}}
}

// tracedChart holds the syntax trees of a release's templates, and the course of its execution.
type tracedChart struct {
	*course
	// isComplete is false if the chart could not be traced.
	isComplete bool
	// files holds the templates whose output Helm keeps, by Helm's names.
	files map[string]*templateFile
	// named holds the trees of files and defines. Several defines can have one name.
	named map[string][]*parse.Tree
	// inTpl holds the trees of the texts that were given to tpl, by its site.
	inTpl map[int][]*parse.Tree
}

// trace repeats an execution, and records its course.
func (rel *release) trace(original *execution) *tracedChart {
	probe := rel.chart.courseProbe()
	run, err := rel.attempt(rel.restart(original, mode{allowsCycles: original.allowsCycles, probe: probe}))
	traced := &tracedChart{
		course:     run.course,
		isComplete: err == nil,
		files:      map[string]*templateFile{},
		named:      map[string][]*parse.Tree{},
		inTpl:      map[int][]*parse.Tree{},
	}
	eachChart(run.chart, func(c *engine.Enabled) {
		for _, file := range c.Templates {
			name := path.Join(c.Path, file.Name)
			traced.add(name, string(probe.files[file].Data))
			if _, isKept := run.texts[name]; isKept {
				traced.files[name] = rel.chart.templates[file]
			}
		}
	})
	for given, edited := range traced.tplTexts {
		traced.inTpl[given.site] = append(traced.inTpl[given.site], traced.add("tpl", edited))
	}
	return traced
}

// add parses a template and the defines in it, and returns the template's own tree.
func (t *tracedChart) add(name, text string) *parse.Tree {
	tree, all, err := parseTemplate(name, text)
	if err != nil {
		t.isComplete = false
	}
	for defined, inner := range all {
		t.named[defined] = append(t.named[defined], inner)
	}
	return tree
}

// parseTemplate returns the tree of a template, and the trees of it and its defines by name.
func parseTemplate(name, text string) (*parse.Tree, map[string]*parse.Tree, error) {
	tree := parse.New(name)
	tree.Mode = parse.SkipFuncCheck
	all := map[string]*parse.Tree{}
	_, err := tree.Parse(text, "", "", all)
	return tree, all, err
}

// calleeOf returns the function that a command calls. For a method of callback, it
// returns the method's name and its site. The site of anything else is -1.
func calleeOf(command *parse.CommandNode) (name string, site int) {
	switch head := command.Args[0].(type) {
	case *parse.IdentifierNode:
		return head.Ident, -1
	case *parse.ChainNode:
		fetch, isPipe := head.Node.(*parse.PipeNode)
		if !isPipe || len(head.Field) < 2 || head.Field[0] != callbackKey {
			break
		}
		arguments := fetch.Cmds[0].Args
		if number, ok := arguments[len(arguments)-1].(*parse.StringNode); ok {
			site, _ = strconv.Atoi(number.Text)
			return head.Field[1], site
		}
	}
	return "", -1
}
