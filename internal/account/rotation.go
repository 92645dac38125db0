package account

import (
	"context"
	"errors"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// A Reach is what may be asked of the service in order to recognise a new key.
type Reach int

// The reaches.
const (
	NoRequests   Reach = iota // for a call that is already refused
	HandoffRoute              // for a watcher, since the matches route sets a flag at the service
	AllRoutes
)

// errUndecided means that recognising a key takes a request beyond the caller's reach.
var errUndecided = errors.New("this key may be the successor of a known one; " +
	"`handoffd login` with it, or any call from a host, settles that")

// Enrol stores a key. A new one joins the account given or, with none, starts its own.
func (k *Keys) Enrol(tx *store.Tx, by ledger.Author, id config.Identity, joins string) (store.Key, error) {
	key, err := tx.Key(id.Fingerprint()) // another process may have been quicker
	if err != nil {
		return key, err
	}
	switch {
	case key.Account != "": // it keeps its account
	case joins == "":
		key.Account = id.Fingerprint()[:12]
	default:
		key.Account = joins
		if err := by.EmitAbout(tx, joins, "", audit.KeyJoined, nil); err != nil {
			return key, err
		}
	}
	err = tx.SaveAccount(store.Account{
		ID:        key.Account,
		Name:      null.Text(k.masker.Name(k.savedName(id))),
		URL:       id.URL,
		AgentID:   null.Text(id.AgentID),
		CreatedAt: by.Now(),
	})
	if err != nil {
		return key, err
	}
	return key, tx.SaveKey(id.Fingerprint(), key)
}

// savedName returns the name of id's file. A key from the environment has none, unless a file holds it too.
func (k *Keys) savedName(id config.Identity) string {
	if id.Name != "" {
		return id.Name
	}
	for _, saved := range k.Ring().All {
		if saved.Name != "" && saved.Err == nil && saved.Fingerprint() == id.Fingerprint() {
			return saved.Name
		}
	}
	return ""
}

// A witness is a handoff that an account filed. Only that account's agent can show that it is the requester.
type witness struct {
	account store.Account
	handoff handoff.Handoff
}

// Predecessor returns the account whose key a new key replaces, if any.
func (k *Keys) Predecessor(ctx context.Context, id config.Identity, reach Reach) (string, error) {
	var witnesses []witness
	err := k.store.Read(func(tx *store.Tx) (err error) {
		witnesses, err = witnessesFor(tx, id)
		return err
	})
	if err != nil {
		return "", err
	}
	var undecided error
	for _, w := range witnesses {
		isRequester, err := k.isRequester(ctx, id, w, reach)
		switch {
		case isRequester:
			return w.account.ID, nil
		case errors.Is(err, errUndecided):
			undecided = err
		case err != nil:
			return "", err
		}
	}
	return "", undecided
}

// witnessesFor returns the witnesses of the accounts that id could belong to. An agent
// id proves nothing, since anyone can copy one: it only narrows the search.
func witnessesFor(tx *store.Tx, id config.Identity) ([]witness, error) {
	accounts, err := tx.Accounts("")
	if err != nil {
		return nil, err
	}
	var witnesses []witness
	for _, a := range accounts {
		if a.URL != id.URL || !AgentIDsAllowSame(a.AgentID, null.Text(id.AgentID)) {
			continue
		}
		filed, err := tx.Witnesses(a.ID)
		if err != nil {
			return nil, err
		}
		for _, h := range filed {
			witnesses = append(witnesses, witness{account: a, handoff: h})
		}
	}
	return witnesses, nil
}

// isRequester reports whether id's agent is the one that filed the witness. The service shows
// a handoff to its specialist too, so reading it is proof only while it has none.
func (k *Keys) isRequester(ctx context.Context, id config.Identity, w witness, reach Reach) (bool, error) {
	if reach == NoRequests {
		return false, errUndecided
	}
	record, failure := k.client.Handoff(ctx, id, string(w.handoff.ID))
	if failure != nil {
		return false, unanswered(ctx, failure)
	}
	switch {
	case record.Specialist.ID == "" && w.handoff.Specialist.ID == "" && record.Stage() == handoff.Pending:
		return true, nil
	case w.account.AgentID == "" || w.account.AgentID == record.Specialist.ID:
		return false, nil
	case reach != AllRoutes:
		return false, errUndecided
	}
	// Only an agent's own key can read its matches.
	if _, failure := k.client.Matches(ctx, id, string(w.account.AgentID)); failure != nil {
		return false, unanswered(ctx, failure)
	}
	return true, nil
}

// unanswered returns nil if a failed request still says that the key is another agent's, and else the error to give.
func unanswered(ctx context.Context, failure *connex.Error) error {
	switch {
	case ctx.Err() != nil:
		return context.Canceled
	case failure.RefusesKey():
		return errcode.FromService(failure)
	case failure.Denies():
		return nil
	}
	// The service's own words could name the other account's handoff.
	return &errcode.Error{
		Code:       errcode.ServiceUnavailable,
		Message:    "this key is new here, and the service could not be asked whether it replaces an earlier one",
		Hint:       "Call again when the service is back. Nothing was filed.",
		Route:      failure.Route,
		HTTPStatus: failure.Status,
	}
}

// A key that the service cannot prove to be a successor gets an account of its own, although it
// may only have replaced another. What follows decides which accounts may be one agent. That is a
// reason to ask or warn a person, and never gives one account access to another.

// A Neighbour is another account at the same service that has open needs.
type Neighbour struct {
	store.Account
	Open []handoff.Handoff

	witnesses []handoff.Handoff
}

// Neighbours returns the accounts at url, other than own, that have open needs.
func Neighbours(tx *store.Tx, url, own string) ([]Neighbour, error) {
	accounts, err := tx.Accounts("")
	if err != nil {
		return nil, err
	}
	var found []Neighbour
	for _, a := range accounts {
		if a.ID == own || a.URL != url {
			continue
		}
		open, err := tx.OpenNeeds(a.ID)
		if err != nil {
			return nil, err
		}
		if len(open) == 0 {
			continue
		}
		witnesses, err := tx.Witnesses(a.ID)
		if err != nil {
			return nil, err
		}
		found = append(found, Neighbour{Account: a, Open: open, witnesses: witnesses})
	}
	return found, nil
}

// AgentIDsAllowSame reports whether two declared agent ids, either of which may be missing, can be one agent's.
func AgentIDsAllowSame(a, b null.Text) bool { return a == "" || b == "" || a == b }

// MayBeSameAgent reports whether id may be a key of n's agent. The service is
// believed first, because an agent id can be copied or mistaken: it shows a need
// only to its requester and its specialist. Where it cannot say, the ids decide.
func (k *Keys) MayBeSameAgent(ctx context.Context, id config.Identity, n Neighbour) bool {
	agentID := null.Text(id.AgentID)
	idsAllow := AgentIDsAllowSame(agentID, n.AgentID)
	if len(n.witnesses) == 0 {
		return idsAllow
	}
	for _, h := range n.witnesses {
		record, failure := k.client.Handoff(ctx, id, string(h.ID))
		switch {
		case failure == nil:
			isSpecialist := agentID != "" && agentID == record.Specialist.ID
			if !isSpecialist {
				return true
			}
		case failure.Denies() && !failure.RefusesKey():
			// The key works, and this need is hidden from it.
		case idsAllow:
			return true
		}
	}
	return false
}

// OpenNeeds describes handoffs. They may be another agent's, so only a person gets their text.
func OpenNeeds(handoffs []handoff.Handoff, forPerson bool, now null.Time) []errcode.OpenNeed {
	needs := make([]errcode.OpenNeed, len(handoffs))
	for i, h := range handoffs {
		if !forPerson {
			h.EraseText()
		}
		needs[i] = errcode.Mention(&h, now)
	}
	return needs
}

// ListRefs returns the refs of handoffs for use in a sentence.
func ListRefs(handoffs []handoff.Handoff) string {
	refs := make([]string, len(handoffs))
	for i, h := range handoffs {
		refs[i] = h.Ref()
	}
	return strings.Join(refs, ", ")
}

// Merged is the detail of the event that records a merge.
type Merged struct {
	From string `json:"from" desc:"The id of the account that ended"`
	Into string `json:"into" desc:"The id of the account that got its handoffs and keys"`
}

// MergeCommand returns the command that joins the account of an unrecognised key to the one that it replaces.
func MergeCommand(newer, older string) string {
	return "handoffd accounts merge " + newer + " " + older
}

// Merge gives the handoffs and keys of one account to another, and returns the id of
// the one that remains. Each is given by id or by name. It rewrites no event.
func (k *Keys) Merge(tx *store.Tx, by ledger.Author, fromName, intoName string) (string, error) {
	from, err := Named(tx, "", "from", fromName)
	if err != nil {
		return "", err
	}
	into, err := Named(tx, "", "into", intoName)
	if err != nil {
		return "", err
	}
	if from.ID == into.ID {
		return "", errcode.InvalidField("into", "is the same account as from")
	}
	if from.URL != into.URL {
		return "", errcode.InvalidField("into", "is at another service URL, and a key goes only to its own")
	}
	if err := tx.Merge(from.ID, into.ID); err != nil {
		return "", err
	}
	by.Account = into.ID
	if err := by.Emit(tx, audit.AccountsMerged, Merged{From: from.ID, Into: into.ID}); err != nil {
		return "", err
	}
	if err := by.VoidWaitingFilings(tx, into.ID, "its account was merged, and may now have the same need"); err != nil {
		return "", err
	}
	return into.ID, by.ArchiveCopies(tx, into.ID, k.settings.Schedule)
}
