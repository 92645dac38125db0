package store

import (
	"database/sql/driver"

	"modernc.org/sqlite"

	"handoffd/internal/audit"
	"handoffd/internal/null"
	"handoffd/internal/project"
	"handoffd/internal/similar"
)

// Migrations and queries call these functions. No view may, since sqlite3 lacks them.
func init() {
	registerFunction("folded", similar.Fold)
	registerFunction("spelled", spelled)
	registerFunction("digest", func(text string) string { return audit.Digest([]byte(text)) })
	sqlite.MustRegisterDeterministicScalarFunction("in_project", 2, inProject)
}

func registerFunction(name string, convert func(string) string) {
	sqlite.MustRegisterDeterministicScalarFunction(name, 1,
		func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			text, _ := args[0].(string) // NULL counts as empty
			return convert(text), nil
		})
}

func inProject(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	have, _ := args[0].(string)
	wanted, _ := args[1].(string)
	return project.Match(wanted)(null.Text(have)), nil
}
