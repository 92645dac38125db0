package action

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

type offeredKey struct{}

// WithKey returns a context that brings login its key. It is no argument, because arguments are logged.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, offeredKey{}, strings.Trim(strings.TrimSpace(key), `"'`))
}

// LoginInput is the input of login.
type LoginInput struct {
	Name    string `json:"name,omitempty" range:"1,64" desc:"Of the identity file"`
	AgentID string `json:"agent_id,omitempty" desc:"The agent's UUID, for match proposals and for recognising its next key"`
	Replace bool   `json:"replace,omitempty" desc:"Overwrite an identity that is not known to be the same agent's"`
}

func (in *LoginInput) check(*call) (problems []errcode.Problem) {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("-_. ", r)
	}
	if strings.HasPrefix(in.Name, ".") || strings.ContainsFunc(in.Name, odd) {
		problems = append(problems, errcode.Problem{Field: "name", Message: "(--agent) may have only letters, digits, spaces, - and _, and dots after the first character"})
	}
	if in.AgentID != "" && uuid.Validate(in.AgentID) != nil {
		problems = append(problems, errcode.Problem{Field: "agent_id", Message: "must be a UUID"})
	}
	return problems
}

// Login is the result of login.
type Login struct {
	Name    string    `json:"name"`
	File    string    `json:"file"`
	URL     string    `json:"api_url"`
	Account string    `json:"account"`
	AgentID null.Text `json:"agent_id"`
	Known   bool      `json:"known" desc:"The account was here before, and keeps its history"`
	Others  int       `json:"other_identities" desc:"With any, a host needs --agent"`

	Unwatched []AccountNeed `json:"unwatched" desc:"The open needs of the accounts that have no working key here"`
}

func login() *Capability {
	effects := changesLocally("Delete the identity file.")
	effects.Network, effects.Replaces, effects.Outside = true, true, "It reads from ConnexAgents, to check the key."
	return define(Capability{
		Name: "login", Title: "Check a key and save it", Command: "login",
		Purpose: "Read an agent's key from a hidden prompt or stdin, check it with the service, and save it where the daemon and every host find it.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: effects,
		Errors: []errcode.Code{errcode.NotConfigured, errcode.Unauthorized, errcode.PermissionDenied, errcode.RateLimited, errcode.ServiceRejected, errcode.ServiceUnavailable, errcode.UnexpectedResponse},
	}, logIn)
}

func logIn(c *call, in *LoginInput) (out Login, err error) {
	id, accountID, err := c.tryKey(in)
	if err != nil {
		return out, err
	}
	if id.AgentID == "" {
		id.AgentID, err = c.findAgentID(id, accountID)
		if err != nil {
			return out, err
		}
	}
	joins, err := c.offerJoins(id, accountID)
	if err != nil {
		return out, err
	}
	revoked, err := c.revokedKeys(id, accountID)
	if err != nil {
		return out, err
	}
	if err := c.ctx.Err(); err != nil { // an interrupt at a question is no answer to it
		return out, err
	}
	err = c.commit(func(tx *store.Tx) error {
		joined, err := c.join(tx, accountID, joins)
		if err != nil {
			return err
		}
		out, err = c.saveKey(tx, id, joined, in, revoked)
		return err
	})
	return out, err
}

// saveKey gives id its account, which is new if account is empty, and then its file.
func (c *call) saveKey(
	tx *store.Tx, id config.Identity, accountID string, in *LoginInput, revoked []string,
) (Login, error) {
	place, err := c.placeIdentity(tx, &id, accountID, in)
	if err != nil {
		return Login{}, err
	}
	key, err := c.keys.Enrol(tx, c.author(), id, accountID)
	if err != nil {
		return Login{}, err
	}
	unwatched, err := c.leftUnwatched(tx, key.Account, place.replaced, revoked)
	if err != nil {
		return Login{}, err
	}
	if place.taken && !in.Replace {
		return Login{}, nameTaken(place.replaced, unwatched)
	}
	c.account = key.Account
	if err := account.RecordAnswer(tx, c.author(), account.Credential{Identity: id, Key: key}, "", nil); err != nil {
		return Login{}, err
	}
	if err := id.Save(); err != nil {
		return Login{}, errcode.New(errcode.NotConfigured, "Check that the folder is writable.", "cannot save the key: %s", err)
	}
	return Login{
		Name: id.Name, File: id.Source, URL: id.URL, Account: key.Account, AgentID: null.Text(id.AgentID),
		Known: accountID != "", Others: place.others, Unwatched: unwatched,
	}, nil
}

func nameTaken(file string, unwatched []AccountNeed) *errcode.Error {
	e := errcode.New(errcode.PermissionDenied,
		"Nothing was saved. If it is the same agent, run `handoffd login` at a terminal, which offers to join the two. "+
			"Otherwise keep both with `handoffd login --agent NAME`, or put this key in its place with --replace.",
		"%s holds another key, and the service gives no proof that it is the same agent's", file)
	if len(unwatched) > 0 {
		e.Message += "; replacing it would leave these open needs unwatched: " + listRefs(unwatched)
	}
	return e
}

// tryKey checks the offered key with the service, and returns the account that it has or joins, if any.
func (c *call) tryKey(in *LoginInput) (id config.Identity, accountID string, err error) {
	offered, _ := c.ctx.Value(offeredKey{}).(string)
	if offered == "" {
		return id, "", errcode.New(errcode.InvalidInput, "Type it at the prompt, or pipe it in.", "no key was given")
	}
	c.masker.Add(offered)
	if id = c.settings.Identity("", "the input", config.IdentityFile{Key: offered, AgentID: in.AgentID}); id.Err != nil {
		return id, "", errcode.New(errcode.InvalidInput, "Give the key alone.", "%s", id.Err)
	}
	if _, failure := c.client.CheckKey(c.ctx, id); failure != nil {
		e := errcode.FromService(failure)
		e.Hint = "Nothing was saved. Check the key, and that " + id.URL + " is its service; CONNEXAGENTS_API_URL names another."
		return id, "", cmp.Or[error](c.ctx.Err(), e)
	}
	var key store.Key
	if err = c.store.Read(func(tx *store.Tx) error { key, err = tx.Key(id.Fingerprint()); return err }); err != nil || key.Account != "" {
		return id, key.Account, err
	}
	accountID, err = c.keys.Predecessor(c.ctx, id, account.AllRoutes)
	return id, accountID, err
}

// A placement is what saving a key does to the identity files.
type placement struct {
	others   int    // how many files there will be beside it
	replaced string // the file whose key goes out of use, if any
	taken    bool   // that key is not known to be the same agent's
}

// placeIdentity names id and its file. Unless told otherwise, a key takes the place of the one that it replaces.
func (c *call) placeIdentity(tx *store.Tx, id *config.Identity, accountID string, in *LoginInput) (placement, error) {
	var files, same []config.Identity
	for _, old := range c.keys.Reload().All {
		key, err := tx.Key(old.Fingerprint())
		if err != nil {
			return placement{}, err
		}
		mine := old.Fingerprint() == id.Fingerprint() || accountID != "" && key.Account == accountID
		if mine {
			id.AgentID = cmp.Or(id.AgentID, old.AgentID)
		}
		if old.Name == "" {
			continue
		}
		files = append(files, old)
		if mine {
			same = append(same, old)
		}
	}
	switch {
	case in.Name != "":
		id.Name = in.Name
	case len(same) > 0:
		id.Name = same[0].Name
	case len(files) == 1:
		id.Name = files[0].Name
	default:
		id.Name = "default"
	}
	id.Source = filepath.Join(c.settings.AgentsDir(), id.Name+".json")
	i := slices.IndexFunc(files, func(old config.Identity) bool { return strings.EqualFold(old.Name, id.Name) })
	if i < 0 {
		return placement{others: len(files)}, nil
	}
	old := files[i]
	if filepath.Dir(old.Source) == c.settings.AgentsDir() { // in whatever letter case
		id.Name, id.Source = old.Name, old.Source
	}
	sameAgent := slices.ContainsFunc(same, func(s config.Identity) bool { return s.Source == old.Source })
	return placement{others: len(files) - 1, replaced: old.Source, taken: !sameAgent}, nil
}
