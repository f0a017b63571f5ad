package cli

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"platen.dev/platen/internal/test/offered"
)

// TestReleaseCommandsAreOffered stands apart from the other release tests in
// cmd/platen because only this package can see the types of the flags.
func TestReleaseCommandsAreOffered(t *testing.T) {
	a := &app{Process: Process{Stdout: io.Discard, Stderr: io.Discard}}
	root := a.rootCommand()
	root.InitDefaultHelpCmd()
	commands := offered.Set{}
	addCommandLines(commands, root)

	bundles, err := filepath.Glob("../../cmd/platen/testdata/release/*/repository.bundle")
	if len(bundles) == 0 {
		t.Fatalf("found no stored release (%v)", err)
	}
	for _, bundle := range bundles {
		commands.WantAll(t, filepath.Join(filepath.Dir(bundle), "commands.txt"))
	}
}

// addCommandLines adds cmd and its subcommands, each with its flags.
func addCommandLines(lines offered.Set, cmd *cobra.Command) {
	path := cmd.CommandPath()
	lines.Add(path)
	for _, alias := range cmd.Aliases {
		lines.Add(path, "alias", alias)
	}
	addFlag := func(flag *pflag.Flag) {
		name := "--" + flag.Name
		lines.Add(path, name, "type", flag.Value.Type())
		if flag.Shorthand != "" {
			lines.Add(path, name, "shorthand", "-"+flag.Shorthand)
		}
		if flag.NoOptDefVal != "" {
			lines.Add(path, name, "alone", flag.NoOptDefVal)
		}
		if flag.DefValue != "" {
			lines.Add(path, name, "default", flag.DefValue)
		}
		if values, ok := flag.Value.(*choice); ok {
			for _, value := range values.allowed {
				lines.Add(path, name, "takes", value)
			}
		}
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	cmd.LocalFlags().VisitAll(addFlag)
	cmd.InheritedFlags().VisitAll(addFlag)
	for _, sub := range cmd.Commands() {
		addCommandLines(lines, sub)
	}
}
