package store

import (
	"database/sql/driver"

	"modernc.org/sqlite"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

// Filters call in_project. No view may, since sqlite3 lacks it.
func init() {
	sqlite.MustRegisterDeterministicScalarFunction("in_project", 2,
		func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			project, _ := args[0].(string)
			wanted, _ := args[1].(string)
			return handoff.InProject(null.Text(loose(project)), loose(wanted)), nil
		})
}
