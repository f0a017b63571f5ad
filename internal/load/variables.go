package load

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// variables decodes an instance's substitute.
func (d *decoder) variables(n *node) map[string]spec.Text {
	if len(n.items()) == 0 {
		return nil
	}
	variables := map[string]spec.Text{}
	for _, variable := range n.items() {
		if !spec.IsVariableName(variable.key) {
			d.problems.Add(variable.errorf(code.InvalidSetting, "%q cannot be the name of a variable", variable.key).
				WithHint("use letters, digits and _, and do not start with a digit"))
		}
		variables[variable.key] = variable.located()
	}
	return variables
}
