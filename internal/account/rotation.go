package account

import (
	"context"
	"errors"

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
