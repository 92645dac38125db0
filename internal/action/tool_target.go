package action

import (
	"github.com/google/uuid"

	"handoffd/internal/errcode"
)

// A Target names a handoff.
type Target struct {
	ID string `json:"handoff_id" is:"required lower" desc:"Ref (h12) or UUID"`
}

func (t *Target) check(*call) []errcode.Problem { return checkID("handoff_id", &t.ID) }

func (t *Target) target() *Target { return t }

// checkID brings a UUID into its usual spelling. Other ids are looked up as they
// are, since the service could return any.
func checkID(field string, id *string) []errcode.Problem {
	const longestID = 2100 // bytes
	if len(*id) > longestID {
		return []errcode.Problem{notAnID(field)}
	}
	if parsed, err := uuid.Parse(*id); err == nil {
		*id = parsed.String()
	}
	return nil
}

func notAnID(field string) errcode.Problem {
	return errcode.Problem{Field: field, Message: "must be a ref such as h12, or the service's UUID"}
}
