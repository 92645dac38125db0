package action

import (
	"cmp"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

// An Access says whether a caller may use a capability.
type Access string

// The kinds of access.
const (
	Alone        Access = "alone"
	WithApproval Access = "with_approval"
	Never        Access = "never"
)

// A Decision is the policy for one caller and one capability.
type Decision struct {
	Name   string       `json:"name"`
	Risk   handoff.Risk `json:"risk" enum:"low medium high critical forbidden_for_ai"`
	Access Access       `json:"access" enum:"alone with_approval never"`
	Why    string       `json:"why"`
}

// Decide is the one decision behind the tool list, every call and get_permissions.
func (e *Engine) Decide(caller Caller, c *Capability) Decision {
	d := Decision{Name: c.Name, Risk: cmp.Or(e.settings.Risk[c.Name], c.Risk), Access: Never}
	switch forbidden := d.Risk == handoff.Forbidden; {
	case forbidden && caller.Via == audit.ViaMCP:
		d.Why = "it is forbidden_for_ai"
	case forbidden && !caller.Person && c.Scope != AllAccounts:
		d.Why = "it needs a person at a terminal or on the web page"
	case e.readOnly && c.Effects.Changes:
		d.Why = "this server runs with --read-only"
	case forbidden:
		d.Access, d.Why = Alone, "it is forbidden_for_ai, and this caller does not come over MCP"
	case d.Risk == handoff.Critical:
		d.Access, d.Why = WithApproval, "its risk is critical: a person must approve it out of band, by typing the approval's id"
	case d.Risk == handoff.High:
		d.Access, d.Why = WithApproval, "its risk is high: a person must approve each call"
	case c.Raised != "":
		d.Access, d.Why = Alone, "its risk is "+string(d.Risk)+", but high, so that a person must approve, "+c.Raised
	default:
		d.Access, d.Why = Alone, "its risk is "+string(d.Risk)
	}
	if d.Risk != c.Risk {
		d.Why += " (set under [risk] in config.toml)"
	}
	return d
}

func (d Decision) refusal() error {
	if d.Access != Never {
		return nil
	}
	return errcode.New(errcode.PolicyViolation, "Ask a person to do it. get_permissions shows what you may do.", "%s is refused: %s", d.Name, d.Why)
}

// Permissions is the result of get_permissions.
type Permissions struct {
	Account     string     `json:"account,omitempty"`
	Actor       string     `json:"actor"`
	Via         audit.Via  `json:"via"`
	Person      bool       `json:"person"`
	ReadOnly    bool       `json:"read_only"`
	RateLimit   int        `json:"rate_limit" desc:"Requests to the service per minute; 0 is no limit"`
	Permissions []Decision `json:"permissions"`
}

func getPermissions() *Capability {
	return define(Capability{
		Name: "get_permissions", Title: "Show what this caller may do", Command: "permissions", Tool: true,
		Purpose: "What you may do alone, with a person's approval or never, and why.",
		Risk:    handoff.Low, Scope: NoAccount, Effects: reads(false),
	}, func(c *call, _ *struct{}) (Permissions, error) {
		out := Permissions{Account: c.account, Actor: c.Actor, Via: c.Via, Person: c.Person, ReadOnly: c.readOnly, RateLimit: c.settings.RateLimit}
		for _, capability := range Registry() {
			out.Permissions = append(out.Permissions, c.Decide(c.Caller, capability))
		}
		return out, nil
	})
}
