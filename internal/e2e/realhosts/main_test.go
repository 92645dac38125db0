// Package realhosts tests handoffd inside real MCP hosts. Package realhost says how to install them.
package realhosts

import (
	"testing"

	"handoffd/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
