package filing

import (
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

// A DryRun says what a filing would do.
type DryRun struct {
	Body      handoff.Need       `json:"body" desc:"Exactly what would be sent"`
	Outcome   string             `json:"outcome" enum:"would_send duplicate possible_duplicate outcome_unknown confirmation_required permission_denied"`
	Duplicate *errcode.OpenNeed  `json:"duplicate" desc:"The open need that it repeats, or else the closest of those that it may repeat"`
	Open      []errcode.OpenNeed `json:"open,omitempty" desc:"The open needs that it may repeat"`
}
