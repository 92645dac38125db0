package account_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"handoffd/fakeapi"
	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/testkit/rig"
	"handoffd/store"
)

// A machine has a scratch home with no key in it, and a fake service.
type machine struct {
	*rig.Rig
	t     *testing.T
	store *store.Store
	keys  *account.Keys
	by    ledger.Author
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	r := rig.New(t).Keyless()
	settings, err := config.Load(r.Getenv, nil)
	if err != nil {
		t.Fatal(err)
	}
	masker := mask.New()
	db := store.New(settings.Database())
	client := connex.New(settings.Timeout, "test", masker)
	t.Cleanup(func() {
		client.Close()
		_ = db.Close()
	})
	return &machine{
		Rig:   r,
		t:     t,
		store: db,
		keys:  account.NewKeys(settings, db, client, masker),
		by:    ledger.Author{Action: "login", Now: func() null.Time { return null.At(time.Now()) }},
	}
}

func (m *machine) login(offer account.Offer) (account.SavedKey, error) {
	login, err := m.keys.BeginLogin(m.t.Context(), m.by, offer)
	if err != nil {
		return account.SavedKey{}, err
	}
	var saved account.SavedKey
	err = m.store.Write(func(tx *store.Tx) (err error) {
		saved, err = login.Save(tx, m.by)
		return err
	})
	return saved, err
}

func (m *machine) mustLogin(offer account.Offer) account.SavedKey {
	m.t.Helper()
	saved, err := m.login(offer)
	if err != nil {
		m.t.Fatal(err)
	}
	return saved
}

// addNeed stores an open need that the agent filed, and returns its id at the service.
func (m *machine) addNeed(accountID string, agent fakeapi.Agent) string {
	m.t.Helper()
	const id = "7d0f6f0e-3c1b-4f7a-9a55-0c2d6b1e8f41"
	m.API.Add(agent, id)
	h := &handoff.Handoff{Account: accountID, State: handoff.Pending, Origin: handoff.Filed}
	h.ID = id
	h.Summary = "The export job drops rows"
	err := m.store.Write(func(tx *store.Tx) error {
		return m.by.Edit(tx, h, func(null.Time) []handoff.Change { return nil })
	})
	if err != nil {
		m.t.Fatal(err)
	}
	return id
}

func codeOf(err error) errcode.Code {
	failure, ok := errors.AsType[*errcode.Error](err)
	if !ok {
		return ""
	}
	return failure.Code
}

func TestWhatLoginDoesWithASecondKey(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name       string
		otherAgent bool // the key is not a rotation of the first
		routed     bool // the first key's need has a specialist, so reading it proves nothing
		offer      account.Offer

		refused   bool
		joined    bool
		file      string
		unwatched int
	}{
		{name: "a proven successor", joined: true, file: "first"},
		{name: "an unproven successor", routed: true, refused: true},
		{
			name: "an unproven successor beside the revoked key", routed: true,
			offer: account.Offer{Name: "second"},
			file:  "second", unwatched: 1,
		},
		{name: "another agent", otherAgent: true, refused: true},
		{
			name: "another agent beside the first", otherAgent: true,
			offer: account.Offer{Name: "second"},
			file:  "second",
		},
		{
			name: "another agent in the first one's place", otherAgent: true,
			offer: account.Offer{Name: "FIRST", Replace: true},
			file:  "first", unwatched: 1,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			first := m.mustLogin(account.Offer{Key: m.Agent.Key, Name: "first"})
			id := m.addNeed(first.Account, m.Agent)
			if tt.routed {
				m.API.Route(id, m.API.NewAgent())
			}
			offer := tt.offer
			if tt.otherAgent {
				offer.Key = m.API.NewAgent().Key
			} else {
				offer.Key = m.API.Rotate(m.Agent).Key
			}

			saved, err := m.login(offer)
			if tt.refused {
				if codeOf(err) != errcode.PermissionDenied || !strings.Contains(err.Error(), "unwatched: h1") {
					t.Errorf("got %v, want a refusal that names h1", err)
				}
				if files := m.FilesWith(offer.Key); len(files) > 0 {
					t.Errorf("the refused key is in %v", files)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			joined := saved.Account == first.Account
			if joined != tt.joined || saved.Name != tt.file || len(saved.Unwatched) != tt.unwatched {
				t.Errorf("got %+v after %+v", saved, first)
			}
			for _, need := range saved.Unwatched {
				if need.Summary != "" {
					t.Errorf("a script is shown another account's text: %q", need.Summary)
				}
			}
			text, err := os.ReadFile(saved.File)
			if err != nil || !strings.Contains(string(text), offer.Key) {
				t.Errorf("%s does not hold the key: %v", saved.File, err)
			}
		})
	}
}

func TestMergeTakesTwoAccountsByIDOrName(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	older := m.mustLogin(account.Offer{Key: m.Agent.Key, Name: "older"})
	newer := m.mustLogin(account.Offer{Key: m.API.NewAgent().Key, Name: "newer"})
	steps := []struct {
		from, into string
		want       errcode.Code
	}{
		{from: "nobody", into: "older", want: errcode.NotFound},
		{from: "older", into: older.Account, want: errcode.InvalidInput},
		{from: strings.ToUpper(newer.Account), into: "Older"},
		{from: newer.Account, into: "older", want: errcode.NotFound},
	}
	for _, step := range steps {
		var remains string
		err := m.store.Write(func(tx *store.Tx) (err error) {
			remains, err = m.keys.Merge(tx, m.by, step.from, step.into)
			return err
		})
		if codeOf(err) != step.want {
			t.Errorf("%s into %s: got %v, want %q", step.from, step.into, err, step.want)
		}
		if step.want == "" && remains != older.Account {
			t.Errorf("%s into %s: %q remains, want %q", step.from, step.into, remains, older.Account)
		}
	}
}
