package cli

import "github.com/spf13/cobra"

func (a *app) diffCommands() []*cobra.Command { return nil }
