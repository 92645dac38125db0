// Package e2e tests the real binary, as hosts and people use it.
package e2e

import (
	"testing"

	"handoffd/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
