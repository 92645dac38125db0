package similar_test

import (
	"testing"

	"handoffd/internal/similar"
)

// A filing analyses the summary of every open need.
func BenchmarkAnalyse(b *testing.B) {
	for b.Loop() {
		similar.Analyse("GET /v2/orders/77 returns 401 after the accessToken is refreshed by the gateway")
	}
}
