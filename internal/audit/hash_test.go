package audit_test

import (
	"os"
	"strings"
	"testing"

	"handoffd/internal/audit"
)

// These were computed with Python's hashlib from the format in docs/audit.md.
// Logs on people's disks depend on them: they can never change.
const (
	firstHash  = "1c1a2fbb19d8d94b55da7cbe06e7a86745bdb4db8ae12abd5a75248c04a5ad31"
	secondHash = "fec696e808463e1dfab071dac1ef449b2b0138b5296bb09d7308cdac27402d70"
)

func TestHashVectors(t *testing.T) {
	first := audit.Event{
		Seq: 1, At: "2027-01-04T08:00:00.000Z", Kind: audit.Call, Action: "get_handoff", Actor: "zoé", Via: "cli", Session: "s1",
		Account: "a1", Ref: "h1", Risk: "low", Outcome: "ok", DurationMS: new(int64(0)), Detail: []byte(`{"args":{"handoff_id":"h1"}}`),
	}
	erased := first
	erased.Detail = []byte(audit.Tombstone(first.Detail))
	second := audit.Event{Seq: 2, At: "2027-01-04T08:00:01.000Z", Kind: audit.KeyAccepted, Detail: []byte("{}")}
	for _, v := range []struct {
		event      audit.Event
		prev, want string
	}{{first, audit.Genesis, firstHash}, {erased, audit.Genesis, firstHash}, {second, firstHash, secondHash}} {
		if got := v.event.Sum(v.prev, v.event.DetailDigest()); got != v.want {
			t.Errorf("the event with %s hashes to %s, want %s", v.event.Detail, got, v.want)
		}
	}
	if doc, err := os.ReadFile("../../docs/audit.md"); err != nil || !strings.Contains(string(doc), firstHash) {
		t.Errorf("docs/audit.md lacks the first vector (%v)", err)
	}
}

func TestCheckpointsAsPeopleSaveThem(t *testing.T) {
	want := audit.Checkpoint{Seq: 12, Hash: firstHash}
	for _, text := range []string{want.String(), "\ufeff 12 : " + strings.ToUpper(firstHash) + "\r\n"} {
		if got, err := audit.ParseCheckpoint(text); err != nil || got != want {
			t.Errorf("%q reads as %v (%v)", text, got, err)
		}
	}
	for _, text := range []string{"", "12", firstHash, "-1:" + firstHash, "12:" + firstHash[1:], "12:" + firstHash[:30] + "g" + firstHash[31:]} {
		if _, err := audit.ParseCheckpoint(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
