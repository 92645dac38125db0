package action

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"handoffd/internal/config"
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

func (in *LoginInput) check(*call) (problems []Problem) {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("-_. ", r)
	}
	if strings.HasPrefix(in.Name, ".") || strings.ContainsFunc(in.Name, odd) {
		problems = append(problems, Problem{"name", "(--agent) may have only letters, digits, spaces, - and _, and dots after the first character"})
	}
	if in.AgentID != "" && uuid.Validate(in.AgentID) != nil {
		problems = append(problems, Problem{"agent_id", "must be a UUID"})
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
}

func login() *Capability {
	effects := changesLocally("Delete the identity file.")
	effects.Network, effects.Replaces, effects.Outside = true, true, "It reads from ConnexAgents, to check the key."
	return define(Capability{
		Name: "login", Title: "Check a key and save it", Command: "login",
		Purpose: "Read an agent's key from a hidden prompt or stdin, check it with the service, and save it where the daemon and every host find it.",
		Risk:    handoff.Forbidden, Scope: AllAccounts, Effects: effects,
		Errors: []Code{NotConfigured, Unauthorized, PermissionDenied, RateLimited, ServiceRejected, ServiceUnavailable, UnexpectedResponse},
	}, func(c *call, in *LoginInput) (out Login, err error) {
		id, account, err := c.tryKey(in)
		if err != nil {
			return out, err
		}
		err = c.commit(func(tx *store.Tx) error {
			others, err := c.placeIdentity(tx, &id, account, in)
			if err != nil {
				return err
			}
			key, err := c.enrol(tx, id, account)
			if err != nil {
				return err
			}
			c.account, out = key.Account, Login{id.Name, id.Source, id.URL, key.Account, null.Text(id.AgentID), account != "", others}
			if err := c.noteKey(tx, credential{id, key}, "", nil); err != nil {
				return err
			} else if err := id.Save(); err != nil {
				return fail(NotConfigured, "Check that the folder is writable.", "cannot save the key: %s", err)
			}
			return nil
		})
		return out, err
	})
}

// tryKey checks the offered key with the service, and returns the account that it has or joins, if any.
func (c *call) tryKey(in *LoginInput) (id config.Identity, account string, err error) {
	offered, _ := c.ctx.Value(offeredKey{}).(string)
	if offered == "" {
		return id, "", fail(InvalidInput, "Type it at the prompt, or pipe it in.", "no key was given")
	}
	c.masker.Add(offered)
	if id = c.settings.Identity("", "the input", config.IdentityFile{Key: offered, AgentID: in.AgentID}); id.Err != nil {
		return id, "", fail(InvalidInput, "Give the key alone.", "%s", id.Err)
	}
	if _, failure := c.client.CheckKey(c.ctx, id); failure != nil {
		e := serviceError(failure)
		e.Hint = "Nothing was saved. Check the key, and that " + id.URL + " is its service; CONNEXAGENTS_API_URL names another."
		return id, "", cmp.Or[error](c.ctx.Err(), e)
	}
	var key store.Key
	if err = c.store.Read(func(tx *store.Tx) error { key, err = tx.Key(id.Fingerprint()); return err }); err != nil || key.Account != "" {
		return id, key.Account, err
	}
	account, err = c.predecessor(id)
	return id, account, err
}

// placeIdentity names id and its file, and counts the identity files that there will be beside it.
// Unless told otherwise, a key takes the place of the one that it replaces.
func (c *call) placeIdentity(tx *store.Tx, id *config.Identity, account string, in *LoginInput) (others int, err error) {
	var files, same []config.Identity
	for _, old := range c.readKeyring().All {
		key, err := tx.Key(old.Fingerprint())
		if err != nil {
			return 0, err
		}
		mine := old.Fingerprint() == id.Fingerprint() || account != "" && key.Account == account
		if mine {
			id.AgentID = cmp.Or(id.AgentID, old.AgentID)
		}
		if old.Name == "" {
			continue
		} else if files = append(files, old); mine {
			same = append(same, old)
		}
	}
	switch id.Name = cmp.Or(in.Name, "default"); {
	case in.Name == "" && len(same) > 0:
		id.Name = same[0].Name
	case in.Name == "" && len(files) == 1:
		id.Name = files[0].Name
	}
	id.Source = filepath.Join(c.settings.AgentsDir(), id.Name+".json")
	i := slices.IndexFunc(files, func(old config.Identity) bool { return strings.EqualFold(old.Name, id.Name) })
	if i < 0 {
		return len(files), nil
	}
	old := files[i]
	if !in.Replace && !slices.ContainsFunc(same, func(s config.Identity) bool { return s.Source == old.Source }) {
		return 0, fail(PermissionDenied, "Nothing was saved. Keep both with `handoffd login --agent NAME`, or put this key in its place with --replace.",
			"%s holds another key, and the service gives no proof that it is the same agent's", old.Source)
	}
	if filepath.Dir(old.Source) == c.settings.AgentsDir() { // in whatever letter case
		id.Name, id.Source = old.Name, old.Source
	}
	return len(files) - 1, nil
}
