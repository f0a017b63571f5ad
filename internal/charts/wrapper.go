package charts

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"platen.dev/platen/internal/source"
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
	name := path.Base(dir)
	pkg := strings.ReplaceAll(name, "-", "")
	if Label(pkg) != pkg {
		// A package's name cannot be quoted, so a prefix has to make it an identifier.
		pkg = "chart" + pkg
	}
	return fmt.Appendf(nil, wrapperText, pkg, Label(name), chartFields(dir, ref))
}

// chartFields writes the fields of ref that are set, aligned as `cue fmt` would.
func chartFields(dir string, ref spec.Chart) string {
	type field struct{ name, value string }
	var fields []field
	addText := func(name, text string) {
		if text != "" {
			fields = append(fields, field{name, strconv.Quote(text)})
		}
	}
	addText("path", source.Relative(dir, ref.Path.Value))
	addText("repo", ref.Repo)
	addText("name", ref.Name)
	addText("version", ref.Version.Value)
	addText("usernameEnv", ref.Access.UsernameEnv)
	addText("passwordEnv", ref.Access.PasswordEnv)
	addText("caFile", source.Relative(dir, ref.Access.CAFile))
	if ref.Access.PlainHTTP {
		fields = append(fields, field{"plainHTTP", "true"})
	}
	width := 0
	for _, f := range fields {
		width = max(width, len(f.name+":"))
	}
	var text strings.Builder
	for _, f := range fields {
		fmt.Fprintf(&text, "\t\t%-*s %s\n", width, f.name+":", f.value)
	}
	return text.String()
}

// Label writes a DNS label as the name of a CUE field. The name is quoted if it
// is not an identifier, or would hide an identifier that the surrounding CUE needs.
func Label(name string) string {
	taken := []string{"config", "int", "string", "bool", "true", "false", "null", "if", "for", "in", "let", "import", "package"}
	startsWithDigit := name[0] <= '9'
	if strings.Contains(name, "-") || startsWithDigit || slices.Contains(taken, name) {
		return strconv.Quote(name)
	}
	return name
}
