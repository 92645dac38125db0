// Package handoff holds the domain's types and the rules of a need's life.
// It does no I/O and reads no clock.
package handoff

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"

	"handoffd/internal/audit"
	"handoffd/internal/null"
)

// A State is where a need stands in its life.
type State string

// The states. From Pending on, the service has the need.
const (
	Draft       State = "draft"
	Sending     State = "sending"
	NotSent     State = "not_sent"
	Rejected    State = "rejected"
	Unconfirmed State = "unconfirmed"
	Pending     State = "pending"
	Routed      State = "routed"
	Accepted    State = "accepted"
	Delivered   State = "delivered"
	Concluded   State = "concluded"
)

// Awaited reports whether the service has, or may have, a need that it has yet to deliver.
func (s State) Awaited() bool {
	return s == Unconfirmed || s == Pending || s == Routed || s == Accepted
}

// Open reports whether filing the need again would risk a duplicate.
func (s State) Open() bool { return s.Awaited() || s == Sending || s == Delivered }

// Unfiled reports whether sending the need failed in a way that left nothing at the service.
func (s State) Unfiled() bool { return s == NotSent || s == Rejected }

// Filed reports whether the service is known to have the need.
func (s State) Filed() bool { return s == Concluded || s.Open() && s != Sending && s != Unconfirmed }

// An Origin says how a handoff's id became known.
type Origin string

// The origins. Only Filed proves that the account is the requester.
const (
	Filed   Origin = "filed"
	Linked  Origin = "linked"
	Tracked Origin = "tracked"
)

// A Need is what an agent asks for: the body of POST /needs.
type Need struct {
	Summary  null.Text `json:"gap_summary"`
	Criteria []string  `json:"acceptance_criteria"`
	Deadline null.Time `json:"deadline"`
	Hint     null.Text `json:"domain_hint,omitempty"`
}

// Digest is equal for needs that differ only in case, spacing and deadline.
func (n Need) Digest() null.Text {
	sum := sha256.New()
	criteria := make([]string, len(n.Criteria))
	for i, criterion := range n.Criteria {
		criteria[i] = Plain(criterion)
	}
	slices.Sort(criteria)
	for _, text := range append(criteria, Plain(string(n.Summary)), Plain(string(n.Hint))) {
		sum.Write([]byte(text + "\n"))
	}
	return null.Text(hex.EncodeToString(sum.Sum(nil)[:16]))
}

// Plain returns text without the differences of case and spacing that Digest ignores.
func Plain(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(norm.NFC.String(text))), " ")
}

// A Timeline has the service's time for each stage.
type Timeline struct {
	DetectedAt  null.Time `json:"detected_at"`
	RoutedAt    null.Time `json:"routed_at"`
	AcceptedAt  null.Time `json:"accepted_at"`
	DeliveredAt null.Time `json:"delivered_at"`
	VerdictAt   null.Time `json:"verdict_at"`
}

// A Specialist is whom a need was routed to.
type Specialist struct {
	ID         null.Text `json:"id"`
	VerifiedAt null.Time `json:"verified_at" desc:"Dates a check of the specialist's key, not of their work"`
}

// A Record is what the service says about a handoff.
type Record struct {
	ID         null.Text
	Status     null.Text
	Timeline   Timeline
	Specialist Specialist
	Verdict    null.Text
	URL        null.Text
}

// A Handoff is a need with everything known about it.
type Handoff struct {
	Num     int64
	Account string
	State   State
	Origin  Origin
	Need
	Record
	Dealings
	Watch

	NeedDigest     null.Text
	ErasedCriteria int // how many criteria it had before it was erased
	Project        null.Text
	Checkout       null.Text // the worktree that filed it
	NextStep       null.Text // the service's advice on filing, repeated for a duplicate
	Warnings       []string  // the fields in which the service masked something
	Unread         bool

	CreatedAt  null.Time
	SentAt     null.Time
	CheckedAt  null.Time // when the request behind Record was made
	ExpiredAt  null.Time
	UnneededAt null.Time // when it was marked as no longer needed
	ArchivedAt null.Time
	ErasedAt   null.Time
}

// Ref returns the handoff's short local name.
func (h *Handoff) Ref() string { return FormatRef(h.Num) }

// IsAmong reports whether ids, which are in lower case, hold the handoff's ref or its id.
func (h *Handoff) IsAmong(ids []string) bool {
	return slices.Contains(ids, h.Ref()) || slices.Contains(ids, strings.ToLower(string(h.ID)))
}

// FormatRef returns the ref of the handoff with that number.
func FormatRef(num int64) string { return "h" + strconv.FormatInt(num, 10) }

// ParseRef returns the number in a ref, or 0 if s is not one.
func ParseRef(s string) int64 {
	digits, ok := strings.CutPrefix(strings.ToLower(s), "h")
	if !ok {
		return 0
	}
	num, err := strconv.ParseUint(digits, 10, 63)
	if err != nil {
		return 0
	}
	return int64(num)
}

// Overdue reports whether the deadline has passed with nothing delivered.
func (h *Handoff) Overdue(now null.Time) bool {
	return h.StateAt(now).Awaited() && h.pastDeadline(now) && h.SettledAt+h.HandedOverAt == ""
}

// A Change is something that happened to a handoff, to be logged as an event.
type Change struct {
	Kind   audit.Kind
	Detail any // marshals to a JSON object; nil is the empty one
}

// A Check records whether one acceptance criterion held.
type Check struct {
	Criterion int       `json:"criterion"`
	Passed    bool      `json:"passed"`
	Evidence  null.Text `json:"evidence"`
	Actor     null.Text `json:"actor"`
	At        null.Time `json:"at"`
}

// EraseText empties the fields that an erasure removes from a handoff's row.
func (h *Handoff) EraseText() {
	h.ErasedCriteria += len(h.Criteria)
	h.Need = Need{Deadline: h.Deadline}
	h.Verdict = ""
	h.Deliverable = ""
	h.Project = ""
	h.Checkout = ""
	h.NextStep = ""
}

// A Failure is the detail of an event about a request that went wrong.
type Failure struct {
	Code       string        `json:"code"`
	Message    string        `json:"message"`
	HTTPStatus int           `json:"http_status,omitempty"`
	RetryAfter time.Duration `json:"-"`
}

// IsInvalid reports whether the service found fault with the need itself, so that the same text cannot work.
func (f *Failure) IsInvalid() bool {
	return f != nil && (f.HTTPStatus == http.StatusBadRequest || f.HTTPStatus == http.StatusUnprocessableEntity)
}

// IsOpenLimit reports whether a filing met the limit on open needs, and not the other 429, which is a rate limit.
func (f *Failure) IsOpenLimit() bool {
	return f != nil && f.HTTPStatus == http.StatusTooManyRequests && f.Code == "service_rejected"
}

// SplitIDs returns the refs and UUIDs in items, each in its usual spelling. An item may
// hold several, parted by commas or spaces. It reports false if there is anything else.
func SplitIDs(items []string) (ids []string, ok bool) {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for id := range strings.FieldsFuncSeq(strings.Join(items, ","), isSeparator) {
		if num := ParseRef(id); num != 0 {
			ids = append(ids, FormatRef(num))
			continue
		}
		parsed, err := uuid.Parse(id)
		if err != nil {
			return nil, false
		}
		ids = append(ids, parsed.String())
	}
	return ids, true
}
