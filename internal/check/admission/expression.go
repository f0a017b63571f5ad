package admission

import (
	"context"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/kube"
	"platen.dev/platen/internal/manifest"
)

// This file uses the API server's compiler and not its whole plugin. The plugin links
// some 500 more packages, and cannot tell which fields an expression has read.

// noSuchKey starts CEL's error for a field that is not there.
const noSuchKey = "no such key"

// source is an expression in the form that the server's compiler takes.
type source struct {
	name, text string
	returns    *cel.Type
}

func (s source) GetName() string          { return s.name }
func (s source) GetExpression() string    { return s.text }
func (s source) ReturnTypes() []*cel.Type { return []*cel.Type{s.returns} }

// program holds the compiled expressions of a policy. Each is nil if it does not compile.
type program struct {
	compiler   *admissioncel.CompositedCompiler
	conditions []cel.Program
	// validations and messages are in the order of the policy's validations.
	validations, messages []cel.Program
	faults                []fault
}

// fault is an expression that does not compile.
type fault struct {
	path   manifest.Path
	detail string
}

func compile(spec registrationv1.ValidatingAdmissionPolicySpec) *program {
	compiler, err := admissioncel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		panic(err) // The environment does not depend on the policy.
	}
	p := &program{compiler: compiler}
	options := admissioncel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	add := func(text string, returns *cel.Type, path manifest.Path) cel.Program {
		return p.take(compiler.CompileCELExpression(source{text: text, returns: returns}, options, environment.StoredExpressions), path)
	}
	for i, v := range spec.Variables {
		result := compiler.CompileAndStoreVariable(source{name: v.Name, text: v.Expression, returns: cel.AnyType}, options, environment.StoredExpressions)
		p.take(result, manifest.Keys("spec", "variables").Index(i).Key("expression"))
	}
	for i, c := range spec.MatchConditions {
		p.conditions = append(p.conditions, add(c.Expression, cel.BoolType, manifest.Keys("spec", "matchConditions").Index(i).Key("expression")))
	}
	p.messages = make([]cel.Program, len(spec.Validations))
	for i, v := range spec.Validations {
		at := manifest.Keys("spec", "validations").Index(i)
		p.validations = append(p.validations, add(v.Expression, cel.BoolType, at.Key("expression")))
		if v.MessageExpression != "" {
			p.messages[i] = add(v.MessageExpression, cel.StringType, at.Key("messageExpression"))
		}
	}
	return p
}

// take returns what was compiled, and records a fault.
func (p *program) take(result admissioncel.CompilationResult, path manifest.Path) cel.Program {
	// Flux may substitute a part of the expression.
	if isUnknown(result.ExpressionAccessor.GetExpression()) {
		return nil
	}
	if result.Error != nil {
		// The lines after the first repeat the expression.
		detail, _, _ := strings.Cut(result.Error.Detail, "\n")
		p.faults = append(p.faults, fault{path: path, detail: strings.TrimPrefix(detail, "compilation failed: ERROR: <input>:")})
	}
	return result.Program
}

// checkExpressions reports the policies that the server refuses because an expression
// does not compile. Such a policy would otherwise pass for one that admits everything.
func checkExpressions(c *cluster) []cross.Finding {
	// A newer Kubernetes may have functions that the library lacks.
	if c.Spec.KubeVersion.Minor > kube.Newest {
		return nil
	}
	var findings []cross.Finding
	for _, o := range c.OfKind(registrationKind(policyKind)) {
		findings = append(findings, cross.Remember(c.Cluster, []string{"expressions", digest(o)}, func() []cross.Finding {
			p := c.policies.named(o.ID.Name)
			if p == nil {
				return nil
			}
			var found []cross.Finding
			for _, f := range p.program().faults {
				found = append(found, o.Warnf(code.AdmissionPolicy, f.path, "the server refuses it: %s does not compile: %s", f.path, diag.OneLine(f.detail)))
			}
			return found
		})...)
	}
	return findings
}

// input is what an expression can read. A nil field is CEL's null.
type input struct{ object, params, namespace, request any }

// outcome is the result of one run of an expression. The zero value is an unknown one.
type outcome struct {
	// value is nil unless the server is certain to get it too.
	value ref.Val
	// failure is the error, if the server is certain to get it too.
	failure string
	// path leads to the last field of the object that the expression read.
	path manifest.Path
}

// run evaluates one of the policy's expressions. It evaluates the policy's variables
// afresh, so that an unknown one spoils only the expressions that use it.
func (p *program) run(expression cel.Program, in input) outcome {
	if expression == nil {
		return outcome{}
	}
	w := &watch{}
	lazily := func(data any, at place) func() ref.Val {
		return func() ref.Val {
			if data == nil {
				return types.NullValue
			}
			return w.value(data, at)
		}
	}
	names := map[string]any{
		admissioncel.ObjectVarName:                    lazily(in.object, place{isJudged: true}),
		admissioncel.ParamsVarName:                    lazily(in.params, place{}),
		admissioncel.NamespaceVarName:                 lazily(in.namespace, place{}),
		admissioncel.RequestVarName:                   lazily(in.request, place{}),
		admissioncel.OldObjectVarName:                 w.unknown,
		admissioncel.AuthorizerVarName:                w.unknown,
		admissioncel.RequestResourceAuthorizerVarName: w.unknown,
	}
	ctx := p.compiler.CreateContext(context.Background())
	names[admissioncel.VariableVarName] = ctx.Variables(names)
	value, _, err := expression.ContextEval(ctx, names)
	switch {
	case w.hasReadUnknown:
		return outcome{}
	case err == nil:
		return outcome{value: value, path: w.lastRead}
	case strings.Contains(err.Error(), noSuchKey):
		return outcome{failure: err.Error(), path: w.lastRead}
	}
	// Other errors, such as too high a cost, vary with the server's version.
	return outcome{}
}
