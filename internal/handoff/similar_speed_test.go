package handoff_test

import (
	"testing"

	"handoffd/internal/handoff"
)

// A filing analyses the summary of every open need.
func BenchmarkAnalyse(b *testing.B) {
	for b.Loop() {
		handoff.Analyse("GET /v2/orders/77 returns 401 after the accessToken is refreshed by the gateway")
	}
}
