package main

import "github.com/spf13/cobra"

func (a *app) mirrorCommands() []*cobra.Command { return nil }
