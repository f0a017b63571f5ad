package helm

import (
	"bytes"
	"text/template/parse"
)

// A lookup's answer cannot be tried out, because nobody knows what a cluster holds.
// So this file follows the answer through the syntax trees of the templates.
//
// A value is "tainted" if the answer may change it. Code is "steered" if the answer
// may decide whether it runs. A body that is not steered and that did not run would
// not run with any answer, so it is skipped. A doubt counts as tainted.

// filesReachedBy returns the templates whose output may depend on the lookup at a
// site. isKnown is false if the answer goes where it cannot be followed.
func (t *tracedChart) filesReachedBy(lookup int) (files []*templateFile, isKnown bool) {
	if !t.isComplete {
		return nil, false
	}
	f := &follower{tracedChart: t, lookup: lookup, tainted: map[slot]bool{}}
	// Loops and recursion carry taint backwards, so the search repeats until it finds no more.
	for {
		before := len(f.tainted)
		f.visited = map[frame]bool{}
		files = nil
		for name, file := range t.files {
			if f.call(t.named[name], false) {
				files = append(files, file)
			}
		}
		if f.isLost || len(f.tainted) == before {
			return files, !f.isLost
		}
	}
}

// follower is the state of the search for one lookup.
type follower struct {
	*tracedChart
	lookup  int
	tainted map[slot]bool
	visited map[frame]bool
	// isLost is set when the answer may change a shared map, or run unknown code.
	isLost bool
}

// frame is a template as it is called: plainly, or steered or with a tainted argument.
type frame struct {
	tree      *parse.Tree
	isSteered bool
}

// slot is a variable of a frame, or its output if the name is empty. All variables
// with one name count as one.
type slot struct {
	frame    frame
	variable string
}

// call follows templates, and reports whether their output is tainted.
func (f *follower) call(trees []*parse.Tree, isSteered bool) bool {
	isTainted := isSteered
	for _, tree := range trees {
		in := frame{tree, isSteered}
		if !f.visited[in] {
			f.visited[in] = true
			f.body(in, tree.Root, isSteered)
		}
		isTainted = isTainted || f.tainted[slot{frame: in}]
	}
	return isTainted
}

func (f *follower) body(in frame, body *parse.ListNode, isSteered bool) {
	if body == nil {
		return
	}
	if !isSteered && f.didNotRun(body) {
		return
	}
	for _, node := range body.Nodes {
		if f.printsTaint(in, node, isSteered) {
			f.tainted[slot{frame: in}] = true
		}
	}
}

// didNotRun reports whether a body starts with a call of Entered that was never made.
func (f *follower) didNotRun(body *parse.ListNode) bool {
	if len(body.Nodes) == 0 {
		return false
	}
	first, isAction := body.Nodes[0].(*parse.ActionNode)
	if !isAction {
		return false
	}
	name, site := calleeOf(first.Pipe.Cmds[0])
	return name == "Entered" && !f.entered[site]
}

// printsTaint follows one node of a body. It reports whether the node itself prints
// something tainted. White space alone does not count.
func (f *follower) printsTaint(in frame, node parse.Node, isSteered bool) bool {
	switch node := node.(type) {
	case *parse.TextNode:
		return isSteered && len(bytes.TrimSpace(node.Text)) > 0
	case *parse.ActionNode:
		isTainted := f.pipeline(in, node.Pipe, isSteered)
		last, _ := calleeOf(node.Pipe.Cmds[len(node.Pipe.Cmds)-1])
		printsNothing := len(node.Pipe.Decl) > 0 || last == "Entered" || last == "Step" || last == "fail"
		return isTainted && !printsNothing
	case *parse.TemplateNode:
		return f.call(f.named[node.Name], f.pipeline(in, node.Pipe, isSteered))
	case *parse.IfNode:
		f.branch(in, &node.BranchNode, isSteered)
	case *parse.WithNode:
		f.branch(in, &node.BranchNode, isSteered)
	case *parse.RangeNode:
		f.branch(in, &node.BranchNode, isSteered)
	case *parse.BreakNode, *parse.ContinueNode:
		// The answer would steer the rest of the loop, which is outside this body.
		f.isLost = f.isLost || isSteered
	}
	return false
}

func (f *follower) branch(in frame, node *parse.BranchNode, isSteered bool) {
	steersBodies := f.pipeline(in, node.Pipe, isSteered)
	f.body(in, node.List, steersBodies)
	f.body(in, node.ElseList, steersBodies)
}

// pipeline reports whether the value of a pipeline is tainted, and taints the variables that it sets.
func (f *follower) pipeline(in frame, pipe *parse.PipeNode, isSteered bool) bool {
	if pipe == nil {
		return isSteered
	}
	isTainted := isSteered
	for _, command := range pipe.Cmds {
		isTainted = f.command(in, command, isSteered, isTainted)
	}
	if isTainted {
		for _, variable := range pipe.Decl {
			f.tainted[slot{in, variable.Ident[0]}] = true
		}
	}
	return isTainted
}

// command reports whether the result of a command is tainted. isTainted says
// whether the value that is piped into it is.
func (f *follower) command(in frame, command *parse.CommandNode, isSteered, isTainted bool) bool {
	name, site := calleeOf(command)
	if name == "Evaluated" && !isSteered && !f.entered[site] {
		return false
	}
	for _, argument := range command.Args {
		steersArgument := isSteered || isLazy(name) && isTainted
		if f.operand(in, argument, steersArgument) {
			isTainted = true
		}
	}
	switch name {
	case "Lookup", "GetHostByName":
		return isTainted || site == f.lookup
	case "Set", "unset", "Merge", "MergeOverwrite", "MustMerge", "MustMergeOverwrite":
		f.isLost = f.isLost || isTainted
	case "include", "tpl":
		return f.call(f.calledBy(command, isTainted), isTainted)
	}
	return isTainted
}

// calledBy returns the templates that a call of include or tpl may run.
func (f *follower) calledBy(command *parse.CommandNode, isTainted bool) []*parse.Tree {
	if len(command.Args) < 2 {
		return nil
	}
	if name, isLiteral := command.Args[1].(*parse.StringNode); isLiteral {
		return f.named[name.Text]
	}
	// The edits pass any other first argument through a method that records it.
	recorder, isRecorded := command.Args[1].(*parse.PipeNode)
	if !isRecorded {
		f.isLost = true
		return nil
	}
	method, site := calleeOf(recorder.Cmds[0])
	if method == "Template" {
		// Another answer may give tpl a text that it has not seen. That text's output is
		// tainted, but it is taken to change no map. Charts run a given password through
		// tpl if the lookup finds none, and that must not count as a use.
		return f.inTpl[site]
	}
	// Another answer may name any other template.
	f.isLost = f.isLost || isTainted
	var trees []*parse.Tree
	for _, name := range f.included[site] {
		trees = append(trees, f.named[name]...)
	}
	return trees
}

// operand reports whether an argument is tainted. The dot is tainted only in steered code.
func (f *follower) operand(in frame, node parse.Node, isSteered bool) bool {
	switch node := node.(type) {
	case *parse.VariableNode:
		return isSteered || f.tainted[slot{in, node.Ident[0]}]
	case *parse.ChainNode:
		return f.operand(in, node.Node, isSteered)
	case *parse.PipeNode:
		return f.pipeline(in, node, isSteered)
	}
	return isSteered
}
