package audit

// A Via is the interface through which something was done.
type Via string

// The interfaces.
const (
	ViaMCP     Via = "mcp"
	ViaCLI     Via = "cli"
	ViaWeb     Via = "web"
	ViaWatcher Via = "watcher"
)
