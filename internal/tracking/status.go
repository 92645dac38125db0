package tracking

import (
	"cmp"
	"errors"

	"github.com/google/uuid"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/poller"
	"handoffd/store"
)

// StatusInput is the input of get_handoff_status.
type StatusInput struct {
	action.Target
	Refresh bool `json:"refresh,omitempty" desc:"Ask the service even if it is fresh"`
}

// Status is the result of get_handoff_status: the service's shape, and Tracking.
type Status struct {
	HandoffID null.Text `json:"handoff_id" desc:"Null until the need is known to be filed"`
	Record
	Tracking Tracking `json:"tracking"`
}

// Tracking is what handoffd adds to the service's answers.
type Tracking struct {
	Glimpse
	Guidance
	Stale     bool `json:"stale" desc:"The service could not be asked, so this is the last known state"`
	Duplicate bool `json:"duplicate" desc:"The need was filed before, and nothing was sent now"`
	Unread    int  `json:"unread" desc:"How many of the account's handoffs have news that nobody has acknowledged"`
}

// StatusOf returns h as stored, and makes it the call's subject.
func StatusOf(c *action.Env, tx *store.Tx, h *handoff.Handoff) (Status, error) {
	c.About(h)
	g, err := glimpse(c, tx, h)
	unread, unreadErr := tx.Unread(h.Account)
	tracking := Tracking{Glimpse: g, Guidance: guidance(g.Standing), Stale: g.Standing.Stale, Unread: unread}
	return Status{HandoffID: h.ID, Record: record(h), Tracking: tracking}, cmp.Or(err, unreadErr)
}

func (s Status) stale(why string) Status {
	s.Tracking.Stale = true
	s.Tracking.StaleReason = why
	return s
}

// errStale ends the attempt to answer from local state alone.
var errStale = errors.New("not fresh")

// GetHandoffStatus is the capability get_handoff_status.
var GetHandoffStatus = action.Work(action.Capability{
	Name:  "get_handoff_status",
	Title: "Get a handoff's status",
	Purpose: "A handoff's status, timeline, specialist and verdict. " +
		"Local when fresh; marked stale when the service is down. " +
		"An unknown UUID is asked of the service, then tracked.",
	Command:     "status",
	Tool:        true,
	Lenient:     true,
	Risk:        handoff.Low,
	Scope:       action.OwnAccount,
	Effects:     action.Effects{Network: true},
	RechecksKey: true,
}, runStatus)

// runStatus is the call that agents make most, so a fresh answer takes one
// transaction in all: the key, the handoff and the event.
func runStatus(c *action.Job, in *StatusInput) (Status, error) {
	out, err := action.Glance(c, func(tx *store.Tx) (Status, error) {
		h, err := tx.Find(c.Scope, in.ID)
		if h == nil {
			return Status{}, cmp.Or(err, errStale)
		}
		out, err := StatusOf(c.Env, tx, h)
		if h.ID != "" && (in.Refresh || !c.IsFresh(h) || c.Own.Refused()) {
			return out, cmp.Or(err, errStale)
		}
		return out, err
	})
	h := out.Tracking.Handoff
	switch {
	case !errors.Is(err, errStale):
		return out, err
	case h == nil:
		return track(c, in.ID)
	case h.Held(c.Now()) && !h.Denied() && !c.Own.Refused():
		return out.stale("the service asked not to be called before " + string(h.HoldUntil)), nil
	}

	cred, err := c.CredentialFor(h.Account)
	if err != nil && !in.Refresh && !h.Denied() {
		return out.stale("no key for this account is at hand"), nil
	}
	if err != nil {
		return out, err
	}
	poll, err := c.Poll(c.Ctx, cred, h.ID)
	if err != nil {
		return out, err
	}
	return action.Finish(
		c,
		func(tx *store.Tx, by ledger.Author) (Status, error) { return Refreshed(c.Env, tx, by, h, poll) },
	)
}

// Refreshed stores a poll of h, and returns its status. In an outage that is the stored one, marked stale.
func Refreshed(c *action.Env, tx *store.Tx, by ledger.Author, h *handoff.Handoff, poll poller.Poll) (Status, error) {
	h, err := poll.Apply(tx, by, h.Num)
	if err != nil {
		return Status{}, err
	}
	out, err := StatusOf(c, tx, h)
	switch {
	case err != nil || poll.Failure == nil:
		return out, err
	case poll.Failure.Denies() || h.Denied() || poll.Cred.Refused(): // no stored answer may hide a refusal
		return out, action.Stands(errcode.FromService(poll.Failure).About(h))
	}
	return out.stale(poll.Failure.Error()), nil
}

// track asks the service about an id that is not stored, and watches it from then on.
func track(c *action.Job, id string) (Status, error) {
	if handoff.ParseRef(id) != 0 {
		return Status{}, errcode.NoHandoff()
	}
	if uuid.Validate(id) != nil {
		return Status{}, errcode.Invalid(action.NotAnID("handoff_id"))
	}
	poll, err := pollWithEachKey(c, null.Text(id))
	if err != nil {
		return Status{}, err
	}
	return action.Finish(c, func(tx *store.Tx, by ledger.Author) (Status, error) {
		if err := account.RecordAnswer(tx, by, poll.Cred.Identity, "", poll.Failure); err != nil {
			return Status{}, err
		}
		if poll.Failure != nil {
			return Status{}, action.Stands(errcode.FromService(poll.Failure))
		}
		h, err := tx.Find(poll.Cred.Account, id) // another process may have been quicker
		if h == nil && err == nil {
			h = &handoff.Handoff{Account: poll.Cred.Account}
			err = poll.Adopt(tx, by, h, handoff.Tracked)
		}
		if err != nil {
			return Status{}, err
		}
		return StatusOf(c.Env, tx, h)
	})
}

// pollWithEachKey tries the caller's keys in turn. It returns the poll that succeeds, or else the first.
func pollWithEachKey(c *action.Job, id null.Text) (poller.Poll, error) {
	creds, err := c.Credentials()
	if len(creds) == 0 {
		return poller.Poll{}, err
	}
	var failed []poller.Poll
	for _, cred := range creds {
		poll, err := c.Poll(c.Ctx, cred, id)
		if err != nil || poll.Failure == nil {
			return poll, err
		}
		failed = append(failed, poll)
	}
	return failed[0], nil
}
