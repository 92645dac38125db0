package main

import (
	"handoffd/internal/action"
	"handoffd/internal/screen"
)

func showBrowsed(p *screen.Page, b action.Browsed) {
	showPage(p, b.Page)
	if b.Total > len(b.Handoffs) {
		p.Line("%s match in all.", b.Total)
	}
	if b.Elsewhere > 0 {
		p.Line("Add --show all for %s more, archived or in another state.", b.Elsewhere)
	}
}
