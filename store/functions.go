package store

import (
	"database/sql/driver"

	"modernc.org/sqlite"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
)

// Migrations and queries call these functions. No view may, since sqlite3 lacks them.
func init() {
	registerFunction("folded", handoff.Fold)
	registerFunction("spelled", spelled)
	registerFunction("digest", func(text string) string { return audit.Digest([]byte(text)) })
}

func registerFunction(name string, convert func(string) string) {
	sqlite.MustRegisterDeterministicScalarFunction(name, 1,
		func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			text, _ := args[0].(string) // NULL counts as empty
			return convert(text), nil
		})
}
