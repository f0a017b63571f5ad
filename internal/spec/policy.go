package spec

import (
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// Policy is a rule that rendered objects must satisfy.
type Policy struct {
	Name     string
	Match    manifest.Target
	Message  string
	Severity diag.Severity
	Except   []Selector
	// Require returns the ways in which an object's fields fall short. It is
	// safe for concurrent use.
	Require func(fields map[string]any) []Violation
	// Digest changes whenever the policy's verdicts or messages could.
	Digest   string
	Position diag.Position
}

// Violation is one field that fails a policy.
type Violation struct {
	Path manifest.Path
	// Reason says what the policy wants of the field.
	Reason string
}
