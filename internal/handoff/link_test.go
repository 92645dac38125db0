package handoff_test

import (
	"testing"
	"time"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

func TestALinkFitsOnlyIfItBeganWhileTheNeedWasSent(t *testing.T) {
	const sent = null.Time("2027-01-04T08:00:00.000Z")
	h := handoff.Handoff{Num: 1, State: handoff.Unconfirmed, SentAt: sent}
	for timeline, want := range map[handoff.Timeline]bool{
		{DetectedAt: sent.Add(time.Second)}:                   true,
		{DetectedAt: sent.Add(-time.Minute)}:                  true,
		{DetectedAt: sent, VerdictAt: sent.Add(time.Hour)}:    true,
		{DetectedAt: sent.Add(-5 * time.Minute)}:              false,
		{DetectedAt: sent.Add(5 * time.Minute)}:               false,
		{DetectedAt: sent, DeliveredAt: sent.Add(-time.Hour)}: false,
		{}: false,
	} {
		comparison, fits := h.CompareLink(handoff.Record{Timeline: timeline}, 10*time.Second)
		if fits != want {
			t.Errorf("fits is %v: %s", fits, comparison)
		}
	}
}
