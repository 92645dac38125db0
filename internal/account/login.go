package account

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// An Offer is a key that someone wants saved.
type Offer struct {
	Key     string // as typed or pasted
	AgentID string // optional
	Name    string // of the identity file; if empty, one is picked
	Replace bool   // overwrite a file that is not known to be the same agent's

	// AskAgentID returns a UUID in its usual spelling, or nothing. It is nil if there is no person to ask.
	AskAgentID func(context.Context) string
}

// A SavedKey is the result of a login.
type SavedKey struct {
	Name    string    `json:"name"`
	File    string    `json:"file"`
	URL     string    `json:"api_url"`
	Account string    `json:"account"`
	AgentID null.Text `json:"agent_id"`
	Known   bool      `json:"known" desc:"The account was here before, and keeps its history"`
	Others  int       `json:"other_identities" desc:"Other identity files"`
	Default null.Text `json:"default" desc:"The identity of a host or command that names none"`

	Unwatched []errcode.OpenNeed `json:"unwatched" desc:"The open needs of the accounts that have no working key here"`

	AccountNames store.AccountNames `json:"-"`
}

// A Login is a key that the service accepts and that is not saved yet. It takes two
// steps, BeginLogin and Save, so that no transaction waits for the network or a person.
type Login struct {
	keys  *Keys
	offer Offer

	id      config.Identity // with no name or file yet
	account string          // the one that the key has or is proven to join; empty if none
}

// BeginLogin checks the offered key with the service, and may ask the person for the agent's id. It saves no key.
func (k *Keys) BeginLogin(ctx context.Context, by ledger.Author, offer Offer) (*Login, error) {
	id, err := k.tryKey(ctx, offer)
	if err != nil {
		return nil, err
	}
	account, err := k.accountOf(ctx, id)
	if err != nil {
		return nil, err
	}
	l := &Login{keys: k, offer: offer, id: id, account: account}
	k.Reload()
	if l.id.AgentID == "" {
		l.id.AgentID, err = l.findAgentID(ctx)
		if err != nil {
			return nil, err
		}
	}

	var neighbours []Neighbour
	err = k.store.Read(func(tx *store.Tx) (err error) {
		neighbours, err = Neighbours(tx, id.URL, account)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, saved := range k.Ring().All { // just after a rotation, no watcher may have noticed that one is refused
		if saved.Err == nil && saved.URL == id.URL && len(neighbours) > 0 {
			_, _ = k.Try(ctx, by, saved)
		}
	}
	if err := ctx.Err(); err != nil { // an interrupt at a question is no answer to it
		return nil, err
	}
	return l, nil
}

// tryKey returns the offered key as an identity, if the service accepts it.
func (k *Keys) tryKey(ctx context.Context, offer Offer) (config.Identity, error) {
	key := strings.Trim(strings.TrimSpace(offer.Key), `"'`)
	if key == "" {
		const hint = "Type it at the prompt, or pipe it in."
		return config.Identity{}, errcode.New(errcode.InvalidInput, hint, "no key was given")
	}
	k.masker.Add(key)
	id := k.settings.Identity("", "the input", config.IdentityFile{Key: key, AgentID: offer.AgentID})
	if id.Err != nil {
		return config.Identity{}, errcode.New(errcode.InvalidInput, "Give the key alone.", "%s", id.Err)
	}
	_, failure := k.client.CheckKey(ctx, id)
	if err := ctx.Err(); err != nil {
		return config.Identity{}, err
	}
	if failure != nil {
		e := errcode.FromService(failure)
		e.Hint = "Nothing was saved. Check the key, and that " + id.URL + " is its service; " +
			"CONNEXAGENTS_API_URL names another."
		return config.Identity{}, e
	}
	return id, nil
}

// accountOf returns the account that id has or is proven to join, if any.
func (k *Keys) accountOf(ctx context.Context, id config.Identity) (string, error) {
	var key store.Key
	err := k.store.Read(func(tx *store.Tx) (err error) {
		key, err = tx.Key(id.Fingerprint())
		return err
	})
	if err != nil {
		return "", err
	}
	if key.Account != "" {
		return key.Account, nil
	}
	return k.Predecessor(ctx, id, AllRoutes)
}

// findAgentID returns the agent id that is known for the key or its account, or else asks for one.
func (l *Login) findAgentID(ctx context.Context) (string, error) {
	for _, old := range l.keys.Ring().All {
		if old.Fingerprint() == l.id.Fingerprint() && old.AgentID != "" {
			return old.AgentID, nil
		}
	}
	var known null.Text
	err := l.keys.store.Read(func(tx *store.Tx) (err error) {
		known, err = tx.AgentID(l.account)
		return err
	})
	if err != nil {
		return "", err
	}
	if known == "" && l.offer.AskAgentID != nil {
		return l.offer.AskAgentID(ctx), nil
	}
	return string(known), nil
}

// Save gives the key its account, and then writes its identity file. The file comes last because
// it cannot be rolled back; after an error, the caller must roll the transaction back.
func (l *Login) Save(tx *store.Tx, by ledger.Author) (SavedKey, error) {
	place, err := l.keys.place(tx, l.id, l.account, l.offer.Name)
	if err != nil {
		return SavedKey{}, err
	}
	id := place.identity
	key, err := l.keys.Enrol(tx, by, id, l.account)
	if err != nil {
		return SavedKey{}, err
	}
	unwatched, err := l.keys.leftUnwatched(tx, key.Account, place.replaced)
	if err != nil {
		return SavedKey{}, err
	}
	if place.taken && !l.offer.Replace {
		return SavedKey{}, fileTaken(place.replaced, unwatched)
	}
	if err := RecordAnswer(tx, by, id, "", nil); err != nil {
		return SavedKey{}, err
	}
	names, err := tx.AccountNames()
	if err != nil {
		return SavedKey{}, err
	}
	defaultAgent, err := l.keys.settings.SaveKey(id)
	if err != nil {
		const hint = "Check that the folder is writable."
		return SavedKey{}, errcode.New(errcode.NotConfigured, hint, "cannot save the key: %s", err)
	}
	return SavedKey{
		Name:      id.Name,
		File:      id.Source,
		URL:       id.URL,
		Account:   key.Account,
		AgentID:   null.Text(id.AgentID),
		Known:     l.account != "",
		Others:    place.others,
		Default:   null.Text(defaultAgent),
		Unwatched: OpenNeeds(unwatched, l.offer.AskAgentID != nil, by.Now()),

		AccountNames: names,
	}, nil
}

func fileTaken(file string, unwatched []handoff.Handoff) *errcode.Error {
	const hint = "Nothing was saved. Keep both with `handoffd login --agent NAME`, or put this key in its place " +
		"with --replace, which says how to merge the two accounts if they are one agent."
	e := errcode.New(errcode.PermissionDenied, hint,
		"%s holds another key, and the service gives no proof that it is the same agent's", file)
	if len(unwatched) > 0 {
		e.Message += "; replacing it would leave these open needs unwatched: " + ListRefs(unwatched)
	}
	return e
}

// A placement is what saving a key does to the identity files.
type placement struct {
	identity config.Identity // the key, with its name and file
	others   int             // how many files there will be beside it
	replaced string          // the file whose key goes out of use, if any
	taken    bool            // that key is not known to be the same agent's
}

// An identityFile is one that is there already.
type identityFile struct {
	config.Identity
	sameAgent bool // it holds the key being saved, or another of the same account
}

// place picks the file for id, a key of account, and fills in its agent id if another key of that account has one.
func (k *Keys) place(tx *store.Tx, id config.Identity, account, name string) (placement, error) {
	var files []identityFile
	for _, old := range k.Reload().All {
		key, err := tx.Key(old.Fingerprint())
		if err != nil {
			return placement{}, err
		}
		sameAccount := account != "" && key.Account == account
		sameAgent := sameAccount || old.Fingerprint() == id.Fingerprint()
		if sameAgent && id.AgentID == "" {
			id.AgentID = old.AgentID
		}
		if old.Name != "" { // the environment's key has no file
			files = append(files, identityFile{Identity: old, sameAgent: sameAgent})
		}
	}
	if name == "" {
		name = pickName(files)
	}
	dir := k.settings.AgentsDir()
	id.Name = name
	id.Source = filepath.Join(dir, name+".json")

	i := slices.IndexFunc(files, func(f identityFile) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return placement{identity: id, others: len(files)}, nil
	}
	old := files[i]
	// A file of ours is overwritten, whatever its letter case. The registration tool's is only hidden.
	if filepath.Dir(old.Source) == dir {
		id.Name = old.Name
		id.Source = old.Source
	}
	id.Registered = old.Registered
	return placement{identity: id, others: len(files) - 1, replaced: old.Source, taken: !old.sameAgent}, nil
}

// pickName names a key that was given no name: it takes the place of the one that it most likely replaces.
func pickName(files []identityFile) string {
	for _, f := range files {
		if f.sameAgent {
			return f.Name
		}
	}
	if len(files) == 1 {
		return files[0].Name
	}
	return "default"
}

// leftUnwatched returns the open needs of the accounts, other than own, that
// have no working key here once the file replaced has gone out of use.
func (k *Keys) leftUnwatched(tx *store.Tx, own, replaced string) ([]handoff.Handoff, error) {
	hasKey := map[string]bool{own: true}
	for _, id := range k.Ring().All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return nil, err
		}
		if id.Source != replaced && key.PausedUntil == "" {
			hasKey[key.Account] = true
		}
	}
	accounts, err := tx.Accounts("")
	if err != nil {
		return nil, err
	}
	var unwatched []handoff.Handoff
	for _, a := range accounts {
		if hasKey[a.ID] {
			continue
		}
		open, err := tx.OpenNeeds(a.ID)
		if err != nil {
			return nil, err
		}
		unwatched = append(unwatched, open...)
	}
	return unwatched, nil
}

// A RemovedKey is the result of a logout.
type RemovedKey struct {
	Name    string             `json:"name"`
	File    string             `json:"file"`
	StillIn []string           `json:"still_in" desc:"The files and variables that still hold a key for this agent or name"`
	Open    []errcode.OpenNeed `json:"open" desc:"The account's open needs"`

	Account string `json:"-"` // empty if the key was never used
}

// Logout removes the key that login saved under name, or the default one. It changes nothing in the database.
func (k *Keys) Logout(tx *store.Tx, name string, now null.Time) (RemovedKey, error) {
	id, err := k.settings.FindAgent(name)
	if err != nil {
		return RemovedKey{}, errcode.New(errcode.NotConfigured, "Nothing was removed.", "%s", err)
	}
	if filepath.Dir(id.Source) != k.settings.AgentsDir() {
		const hint = "Nothing was removed. It may hold the only copy of the agent's private key, " +
			"so move it to another folder to stop using it."
		return RemovedKey{}, errcode.New(errcode.PermissionDenied, hint, "%s is the registration tool's", id.Source)
	}
	key, err := tx.Key(id.Fingerprint())
	if err != nil {
		return RemovedKey{}, err
	}
	open, err := tx.OpenNeeds(cmp.Or(key.Account, "none")) // a key that was never used has no account
	if err != nil {
		return RemovedKey{}, err
	}
	if err := k.settings.RemoveKey(id); err != nil {
		const hint = "Check that the folder is writable."
		return RemovedKey{}, errcode.New(errcode.NotConfigured, hint, "cannot remove the key: %s", err)
	}
	removed := RemovedKey{
		Name:    id.Name,
		File:    id.Source,
		StillIn: []string{},
		Open:    OpenNeeds(open, true, now), // whoever can remove the key could list them with it
		Account: key.Account,
	}
	for _, other := range k.Reload().All {
		otherKey, err := tx.Key(other.Fingerprint())
		if err != nil {
			return RemovedKey{}, err
		}
		sameAccount := key.Account != "" && otherKey.Account == key.Account
		if sameAccount || other.Key == id.Key || strings.EqualFold(other.Name, id.Name) {
			removed.StillIn = append(removed.StillIn, other.Source)
		}
	}
	return removed, nil
}
