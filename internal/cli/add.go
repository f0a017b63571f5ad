package cli

import "github.com/spf13/cobra"

func (a *app) addCommands() []*cobra.Command { return nil }
