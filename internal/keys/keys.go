// Package keys has the capabilities with which a person looks after keys and accounts, and checks the installation.
package keys

import (
	"strings"
	"unicode"

	"github.com/google/uuid"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// LoginInput is the input of login. The key comes as Request.OfferedKey, because arguments are logged.
type LoginInput struct {
	Name    string `json:"name,omitempty" range:"1,64" desc:"The name of the identity file"`
	AgentID string `json:"agent_id,omitempty" desc:"The agent's UUID, to list proposals and recognise its next key"`
	Replace bool   `json:"replace,omitempty" desc:"Overwrite an identity that is not known to be the same agent's"`
}

// Check implements action.Checker.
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
	offer := account.Offer{
		Key:        c.OfferedKey,
		AgentID:    in.AgentID,
		Name:       in.Name,
		Replace:    in.Replace,
		AskAgentID: c.AskAgentID,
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

// LogoutInput is the input of logout.
type LogoutInput struct {
	Name string `json:"name,omitempty" range:"1,64" desc:"The name of the identity file, if not the default one"`
}

// LogOut is the capability logout.
var LogOut = action.Change(action.Capability{
	Name:    "logout",
	Title:   "Remove a saved key",
	Command: "logout",
	Purpose: "Remove a key that login saved, and list its open needs. " +
		"The handoffs, the log and the registration tool's files stay.",
	Risk:  handoff.Forbidden,
	Scope: action.AllAccounts,
	Effects: action.Effects{
		Undo:     "`handoffd login` saves the key again.",
		Replaces: true,
	},
}, runLogout)

func runLogout(c *action.Env, tx *store.Tx, in *LogoutInput) (action.Plan[account.RemovedKey], error) {
	remove := func(ledger.Author) (account.RemovedKey, error) {
		removed, err := c.Keys.Logout(tx, in.Name, c.Now())
		c.Account = removed.Account
		return removed, err
	}
	return action.Plan[account.RemovedKey]{Apply: remove}, nil
}

// Accounts is the result of list_accounts and merge_accounts.
type Accounts struct {
	Accounts []account.Info `json:"accounts"`
}

// ListAccounts is the capability list_accounts.
var ListAccounts = action.Read(action.Capability{
	Name:    "list_accounts",
	Title:   "List the accounts",
	Command: "accounts",
	Purpose: "Every account, whether its key is at hand, and whether anything watches it.",
	Risk:    handoff.Forbidden,
	Scope:   action.AllAccounts,
}, runListAccounts)

func runListAccounts(c *action.Env, tx *store.Tx, _ *struct{}) (out Accounts, err error) {
	out.Accounts, err = c.Keys.Describe(tx, c.Scope, c.Now())
	return out, err
}

// MergeInput is the input of merge_accounts.
type MergeInput struct {
	From string `json:"from" is:"required" desc:"Id or name of the account that ends"`
	Into string `json:"into" is:"required" desc:"Id or name of the account that gets its handoffs and keys"`
}

// MergeAccounts is the capability merge_accounts.
var MergeAccounts = action.Change(action.Capability{
	Name:    "merge_accounts",
	Title:   "Merge one account into another",
	Command: "accounts merge",
	Purpose: "Join two accounts that are the same agent, when a new key could not be recognised. " +
		"Rewrites no event.",
	Risk:    handoff.Forbidden,
	Scope:   action.PersonOnly,
	Effects: action.Effects{Undo: "It cannot be undone."},
}, runMergeAccounts)

func runMergeAccounts(c *action.Env, tx *store.Tx, in *MergeInput) (action.Plan[Accounts], error) {
	merge := func(by ledger.Author) (_ Accounts, err error) {
		c.Account, err = c.Keys.Merge(tx, by, in.From, in.Into)
		if err != nil {
			return Accounts{}, err
		}
		return runListAccounts(c, tx, nil)
	}
	return action.Plan[Accounts]{Apply: merge}, nil
}
