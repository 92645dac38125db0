package action

import (
	"strings"
	"unicode"

	"github.com/google/uuid"

	"handoffd/internal/account"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/store"
)

// LoginInput is the input of login. The key comes as Request.OfferedKey, because arguments are logged.
type LoginInput struct {
	Name    string `json:"name,omitempty" range:"1,64" desc:"The name of the identity file"`
	AgentID string `json:"agent_id,omitempty" desc:"The agent's UUID, to list proposals and recognise its next key"`
	Replace bool   `json:"replace,omitempty" desc:"Overwrite an identity that is not known to be the same agent's"`
}

func (in *LoginInput) check(*call) []errcode.Problem {
	var problems []errcode.Problem
	if strings.HasPrefix(in.Name, ".") || strings.ContainsFunc(in.Name, unfitForName) {
		problems = append(problems, errcode.Problem{
			Field:   "name",
			Message: "(--agent) may have only letters, digits, spaces, - and _, and dots after the first character",
		})
	}
	if in.AgentID != "" && uuid.Validate(in.AgentID) != nil {
		problems = append(problems, errcode.Problem{Field: "agent_id", Message: "must be a UUID"})
	}
	return problems
}

func unfitForName(r rune) bool {
	return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("-_. ", r)
}

func login() *Capability {
	effects := changesLocally("`handoffd logout` removes the key.")
	effects.Network = true
	effects.Replaces = true
	effects.Outside = "It reads from ConnexAgents, to check the key."
	return define(Capability{
		Name:    "login",
		Title:   "Check a key and save it",
		Command: "login",
		Purpose: "Read an agent's key from a hidden prompt or stdin, check it with the service, " +
			"and save it where the daemon and every host find it.",
		Risk:    handoff.Forbidden,
		Scope:   AllAccounts,
		Effects: effects,
		Errors: []errcode.Code{
			errcode.NotConfigured, errcode.Unauthorized, errcode.PermissionDenied, errcode.RateLimited,
			errcode.ServiceRejected, errcode.ServiceUnavailable, errcode.UnexpectedResponse,
		},
	}, runLogin)
}

func runLogin(c *call, in *LoginInput) (account.SavedKey, error) {
	offer := account.Offer{Key: c.OfferedKey, AgentID: in.AgentID, Name: in.Name, Replace: in.Replace}
	if c.Person {
		offer.Person = c.LoginPrompts
	}
	checked, err := c.keys.BeginLogin(c.ctx, offer, c.now())
	if err != nil {
		return account.SavedKey{}, err
	}
	var saved account.SavedKey
	err = c.commit(func(tx *store.Tx) (err error) {
		saved, err = checked.Save(tx, c.author())
		c.account = saved.Account
		return err
	})
	return saved, err
}
