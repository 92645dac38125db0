package keys

import (
	"strings"
	"unicode"

	"github.com/google/uuid"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// LoginInput is the input of login. The key comes as Request.OfferedKey, because arguments are logged.
type LoginInput struct {
	Name    string `json:"name,omitempty" range:"1,64" desc:"The name of the identity file"`
	AgentID string `json:"agent_id,omitempty" desc:"The agent's UUID, to list proposals and recognise its next key"`
	Replace bool   `json:"replace,omitempty" desc:"Overwrite an identity that is not known to be the same agent's"`
}

func (in *LoginInput) Check(*action.Env) []errcode.Problem {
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

// LogIn is the capability login.
var LogIn = action.Admin(action.Capability{
	Name:    "login",
	Title:   "Check a key and save it",
	Command: "login",
	Purpose: "Read an agent's key from a hidden prompt or stdin, check it with the service, " +
		"and save it where the daemon and every host find it.",
	Scope: action.AllAccounts,
	Effects: action.Effects{
		Changes:  true,
		Undo:     "`handoffd logout` removes the key.",
		Network:  true,
		Replaces: true,
		Outside:  "It reads from ConnexAgents, to check the key.",
	},
}, runLogin)

func runLogin(c *action.Job, by ledger.Author, in *LoginInput) (account.SavedKey, error) {
	offer := account.Offer{Key: c.OfferedKey, AgentID: in.AgentID, Name: in.Name, Replace: in.Replace}
	if c.Person {
		offer.Person = c.LoginPrompts
	}
	checked, err := c.Keys.BeginLogin(c.Ctx, by, offer)
	if err != nil {
		return account.SavedKey{}, err
	}
	return action.Finish(c, func(tx *store.Tx, by ledger.Author) (account.SavedKey, error) {
		saved, err := checked.Save(tx, by)
		c.Account = saved.Account
		return saved, err
	})
}
