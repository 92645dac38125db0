package main

import "github.com/spf13/cobra"

// rootCommand returns the tree of all commands.
func (a *app) rootCommand() *cobra.Command {
	serve := a.mcpCommand()
	root := &cobra.Command{
		Use:   "handoffd",
		Short: "Track what AI agents hand off to ConnexAgents",
		Long: "handoffd files needs with ConnexAgents, watches them, and logs every call in SQLite.\n" +
			"Try `handoffd demo`. With no command and no terminal, it serves MCP.",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if atTerminal() {
				return cmd.Help()
			}
			return serve.RunE(cmd, args)
		},
	}
	root.Flags().BoolVar(&a.readOnly, "read-only", false, "with no command: as for mcp")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON, as the tool returns it")
	root.PersistentFlags().StringVar(&a.agent, "agent", "",
		"the `NAME` of the identity file to act as, or to show alone")
	addEnvFlag(root)

	addGroup(root, "Handoffs:", a.handoffCommands()...)
	addGroup(root, "Approvals and accounts:",
		a.approvalsCommand(), a.approveCommand(), a.denyCommand(), a.accountsCommand(),
		command(a, spec{capability: "get_permissions"}, showPermissions),
		command(a, spec{capability: "list_capabilities", args: "[NAME]", positions: []string{"name"}}, showCapabilities))
	addGroup(root, "The log:",
		a.auditCommand(), a.reportCommand(), a.eraseCommand(), a.backupCommand(), a.restoreCommand())
	addGroup(root, "Serving and watching:", serve, a.daemonCommand(), a.pollCommand(), a.webCommand())
	addGroup(root, "Telling the agent:", a.briefCommand(), a.wakeCommand())
	addGroup(root, "Setting up and trying out:",
		a.loginCommand(), a.logoutCommand(),
		a.setupCommand(), a.serviceCommand(), a.doctorCommand(), demoCommand(), fakeAPICommand())

	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = needsSubcommand // or an unknown shell's script would be the help text
	}
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// parent makes a command that only has subcommands.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: needsSubcommand}
	cmd.AddCommand(children...)
	return cmd
}

func needsSubcommand(cmd *cobra.Command, _ []string) error {
	return usageWithHelp(cmd, cmd.Name()+" needs a subcommand")
}
