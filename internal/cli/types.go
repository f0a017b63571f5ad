package cli

import "github.com/spf13/cobra"

func (a *app) typesCommands() []*cobra.Command { return nil }
