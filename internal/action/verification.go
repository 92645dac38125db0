package action

import "handoffd/internal/null"

// Verification is the result of verify_audit, and the detail of its verified event.
type Verification struct {
	OK          bool      `json:"ok"`
	At          null.Time `json:"at"`
	Seq         int64     `json:"seq" desc:"The last event when the check began"`
	Hash        string    `json:"hash" desc:"That event's hash"`
	Handoffs    int       `json:"handoffs" desc:"How many were compared with their events"`
	Erasures    int       `json:"erasures" desc:"How many events have an erased detail"`
	Checkpoints int       `json:"checkpoints" desc:"How many checkpoints matched"`
	Unreadable  int       `json:"unreadable_checkpoints,omitempty" desc:"Lines of the saved checkpoints that were skipped"`
	Fault
}

// A Fault is the first thing found wrong with the log.
type Fault struct {
	BadSeq   int64  `json:"bad_seq,omitempty" desc:"The first event that is wrong or missing, or that a handoff contradicts"`
	Ref      string `json:"ref,omitempty" desc:"The handoff that disagrees with its events"`
	Problem  string `json:"problem,omitempty"`
	Advice   string `json:"advice,omitempty"`
	Restored bool   `json:"restored,omitempty" desc:"The file is a restored backup, and only later events are missing"`
}

// keepEarlier makes f the other fault, if that is one and comes first.
func (f *Fault) keepEarlier(other Fault) {
	if other.Problem != "" && (f.Problem == "" || other.BadSeq < f.BadSeq) {
		*f = other
	}
}

// Failed reports whether a fault was found.
func (v Verification) Failed() bool { return !v.OK }
