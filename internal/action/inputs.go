package action

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
)

const defaultPage = 20

// Paging is the input of a list that comes in pages.
type Paging struct {
	Limit  int    `json:"limit,omitempty" range:"1,200" desc:"Page size; default 20"`
	Cursor string `json:"cursor,omitempty" is:"lower" desc:"The last next_cursor"`

	Position int64 `json:"-"` // the number in Cursor
}

// A Target names a handoff.
type Target struct {
	ID string `json:"handoff_id" is:"required lower" desc:"Ref (h12) or UUID"`
}

// Check brings the id into its usual spelling.
func (t *Target) Check(*Env) []errcode.Problem { return CheckID("handoff_id", &t.ID) }

// Whole is the input that lifts a result's budget.
type Whole struct {
	Full bool `json:"full,omitempty" desc:"Cut nothing for length"`
}

// Budget is none with Full.
func (w *Whole) Budget() int {
	if w.Full {
		return 0
	}
	return ResultBudget
}

func (t *Target) target() *Target { return t }

// CheckID brings a UUID into its usual spelling. Other ids are looked up as they
// are, since the service could return any.
func CheckID(field string, id *string) []errcode.Problem {
	const longestID = 2100 // bytes
	if len(*id) > longestID {
		return []errcode.Problem{NotAnID(field)}
	}
	if parsed, err := uuid.Parse(*id); err == nil {
		*id = parsed.String()
	}
	return nil
}

// NotAnID is the problem with an argument that names no handoff.
func NotAnID(field string) errcode.Problem {
	return errcode.Problem{Field: field, Message: "must be a ref such as h12, or the service's UUID"}
}

// A Period is the input that narrows something by time.
type Period struct {
	Since string `json:"since,omitempty" desc:"Start: a UTC day, month or time, or a span ago (7d)"`
	Until string `json:"until,omitempty" desc:"End, included; written as since is"`

	First, Last null.Time `json:"-"`
}

// Check implements action.Checker.
func (p *Period) Check(c *Env) (problems []errcode.Problem) {
	var err error
	if p.Since != "" {
		p.First, _, err = handoff.ParsePeriod(p.Since, c.Now())
		if err != nil {
			problems = append(problems, errcode.Problem{Field: "since", Message: err.Error()})
		}
	}
	if p.Until != "" {
		_, p.Last, err = handoff.ParsePeriod(p.Until, c.Now())
		if err != nil {
			problems = append(problems, errcode.Problem{Field: "until", Message: err.Error()})
		}
	}
	if p.Last != "" && p.Last < p.First {
		problems = append(problems, errcode.Problem{Field: "until", Message: "is before since"})
	}
	return problems
}

// Length returns the most items on the page.
func (p *Paging) Length() int { return cmp.Or(p.Limit, defaultPage) }

// Budget gives a longer page room in proportion.
func (p *Paging) Budget() int { return ResultBudget * max(p.Limit, defaultPage) / defaultPage }

// CheckCursor reads the cursor, which starts with the list's letter.
func (p *Paging) CheckCursor(letter string) []errcode.Problem {
	digits, ok := strings.CutPrefix(p.Cursor, letter)
	p.Position, _ = strconv.ParseInt(digits, 10, 64)
	if p.Cursor != "" && (!ok || p.Position < 1) {
		return []errcode.Problem{{Field: "cursor", Message: "must be a next_cursor from an earlier page"}}
	}
	return nil
}
