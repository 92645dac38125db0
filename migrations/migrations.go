// Package migrations holds the database's schema. Migrations only go forward,
// and use nothing that a stock sqlite3 3.40 cannot read.
package migrations

import "embed"

// Latest is the version that the last migration leaves.
const Latest = 3

// Files are the migrations, in goose's format.
//
//go:embed *.sql
var Files embed.FS
