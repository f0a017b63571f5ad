package charts

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/spec"
)

const wrapperText = `// Package %[1]s wraps a Helm chart.
package %[1]s

config: #Config

#Config: {
	// Chart values that the platform sets for one instance.
	values: {...}
}

helm: %[2]s: {
	chart: {
%[3]s	}
	// Chart values for every instance go here. Write one as a default, such as
	// replicaCount: *2 | int, to let the platform set another.
	values: {}
	values: config.values
}
`

// Wrapper returns the CUE of a component in dir that renders one chart. The
// release is named after the folder.
func Wrapper(dir string, ref spec.Chart) []byte {
	fromDir := func(name string) string {
		if relative, err := filepath.Rel(dir, name); err == nil && name != "" {
			return filepath.ToSlash(relative)
		}
		return name
	}
	fields := slices.DeleteFunc([][2]string{
		{"path", fromDir(ref.Path.Value)}, {"repo", ref.Repo}, {"name", ref.Name}, {"version", ref.Version.Value},
		{"usernameEnv", ref.Access.UsernameEnv}, {"passwordEnv", ref.Access.PasswordEnv}, {"caFile", fromDir(ref.Access.CAFile)},
	}, func(field [2]string) bool { return field[1] == "" })
	for i := range fields {
		fields[i][1] = strconv.Quote(fields[i][1])
	}
	if ref.Access.PlainHTTP {
		fields = append(fields, [2]string{"plainHTTP", "true"})
	}
	longest := slices.MaxFunc(fields, func(a, b [2]string) int { return cmp.Compare(len(a[0]), len(b[0])) })
	var chart strings.Builder
	for _, field := range fields {
		fmt.Fprintf(&chart, "\t\t%-*s %s\n", len(longest[0])+1, field[0]+":", field[1])
	}
	name := path.Base(dir)
	pkg := strings.ReplaceAll(name, "-", "")
	if Label(pkg) != pkg {
		pkg = "chart" + pkg
	}
	return fmt.Appendf(nil, wrapperText, pkg, Label(name), chart.String())
}

// Label writes a DNS label as the name of a CUE field. It is quoted where it is
// no identifier, or would hide one that the CUE around it needs.
func Label(name string) string {
	taken := []string{"config", "int", "string", "bool", "true", "false", "null", "if", "for", "in", "let", "import", "package"}
	if strings.Contains(name, "-") || name[0] <= '9' || slices.Contains(taken, name) {
		return strconv.Quote(name)
	}
	return name
}
