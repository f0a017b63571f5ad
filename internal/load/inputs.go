package load

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"platen.dev/platen/internal/spec"
)

// inputs are the parts of the platform that concern one instance.
type inputs struct{ platform, cluster, project, settings *node }

func field(name string, value ast.Expr) *ast.Field {
	return &ast.Field{Label: ast.NewString(name), Value: value}
}

func structOf(fields ...ast.Decl) *ast.StructLit { return &ast.StructLit{Elts: fields} }

// instanceExpr is the value of a component's `instance`.
func (in inputs) instanceExpr(instance *spec.Instance) ast.Expr {
	expr := structOf(
		field("name", ast.NewString(instance.Address.Name)),
		field("namespace", ast.NewString(instance.Namespace)),
		field("cluster", structOf(
			field("name", ast.NewString(instance.Address.Cluster)),
			field("kubeVersion", ast.NewString(instance.Cluster.KubeVersion.Text)),
			field("labels", in.cluster.get("labels").expr(nil)),
			field("facts", in.cluster.get("facts").expr(nil)),
		)),
	)
	if instance.Address.Project != "" {
		expr.Elts = append(expr.Elts, field("project", ast.NewString(instance.Address.Project)))
	}
	return expr
}

// expr returns the node as syntax, without the nodes in omit. A nil node is {}.
func (n *node) expr(omit []*node) ast.Expr {
	if n == nil {
		return structOf()
	}
	switch n.kind {
	case cue.StructKind:
		lit := structOf()
		for _, child := range n.children {
			if !slices.Contains(omit, child) {
				lit.Elts = append(lit.Elts, field(child.key, child.expr(omit)))
			}
		}
		return lit
	case cue.ListKind:
		lit := &ast.ListLit{}
		for _, child := range n.children {
			lit.Elts = append(lit.Elts, child.expr(omit))
		}
		return lit
	}
	switch scalar := n.scalar.(type) {
	case string:
		return ast.NewString(scalar)
	case []byte:
		return ast.NewLit(token.STRING, literal.Bytes.Quote(string(scalar)))
	case bool:
		return ast.NewBool(scalar)
	case int64:
		return ast.NewLit(token.INT, strconv.FormatInt(scalar, 10))
	case float64:
		text := strconv.FormatFloat(scalar, 'f', -1, 64)
		// Without a point, CUE would read the number as an int.
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return ast.NewLit(token.FLOAT, text)
	}
	return ast.NewNull()
}

// WriteInputs writes all that the platform says about an instance and its
// cluster, without positions, for the key of a cache.
func (l *Loader) WriteInputs(w io.Writer, instance *spec.Instance) {
	in := l.inputs[instance]
	out := fmt.Appendf(nil, "%s %d %s %q", instance.Address, instance.Edition, instance.HelmEngine, l.tags)
	for _, n := range []*node{in.cluster, in.project, in.settings} {
		for _, child := range n.items() {
			// A change to other instances and objects must not alter the key.
			if !describesOthers(child) {
				out = child.appendTo(out)
			}
		}
		out = append(out, '\n')
	}
	_, _ = w.Write(out)
}

// appendTo appends an encoding of the node that differs for any two different values.
func (n *node) appendTo(out []byte) []byte {
	out = strconv.AppendQuote(out, n.key)
	out = strconv.AppendUint(out, uint64(n.kind), 10)
	if text, ok := n.scalar.(string); ok {
		out = strconv.AppendQuote(out, text)
	} else if n.scalar != nil {
		out = fmt.Append(out, "=", n.scalar)
	}
	for _, child := range n.children {
		out = child.appendTo(out)
	}
	return append(out, ';')
}
