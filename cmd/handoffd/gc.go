package main

import (
	"os"
	"runtime/debug"
)

const (
	servingGCPercent   = 400
	servingMemoryLimit = 48 << 20
)

// tuneGCForServing makes the collector run less often, up to a limit, because the MCP SDK allocates far more than
// it keeps. The two settings act together, so if the user has chosen either, both are left alone.
func tuneGCForServing() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(servingGCPercent)
	debug.SetMemoryLimit(servingMemoryLimit)
}
