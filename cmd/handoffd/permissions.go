package main

import (
	"handoffd/internal/action"
	"handoffd/internal/screen"
)

func showPermissions(p *screen.Page, list action.Permissions) {
	p.Row("CAPABILITY", "ACCESS", "WHY")
	for _, d := range list.Permissions {
		p.Row(d.Name, spaced(d.Access), d.Why)
	}
}

func showCapabilities(p *screen.Page, list action.Catalogue) {
	p.Row("CAPABILITY", "COMMAND", "RISK", "SCOPE", "WHAT IT DOES")
	for _, c := range list.Capabilities {
		p.Row(c.Name, c.Command, c.Risk, c.Scope, c.Title)
	}
}
