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

func (d Decision) refusal() error {
	if d.Access != Never {
		return nil
	}
	return errcode.New(errcode.PolicyViolation, "Ask a person to do it. get_permissions shows what you may do.",
		"%s is refused: %s", d.Name, d.Why)
}

// Decide is the one decision behind the tool list, every call and get_permissions.
func (p *Path) Decide(caller Caller, c *Capability) Decision {
	risk := cmp.Or(p.Settings.Risk[c.Name], c.Risk)
	access, why := p.access(caller, c, risk)
	if risk != c.Risk {
		why += " (set under [risk] in config.toml)"
	}
	return Decision{Name: c.Name, Risk: risk, Access: access, Why: why}
}

func (p *Path) access(caller Caller, c *Capability, risk handoff.Risk) (access Access, why string) {
	forbidden := risk == handoff.Forbidden
	switch {
	case forbidden && caller.Via == audit.ViaMCP:
		return Never, "it is forbidden_for_ai"
	case forbidden && !caller.Person && c.Scope != AllAccounts:
		return Never, "it needs a person at a terminal or on the web page"
	case caller.Via == audit.ViaMCP && !c.Tool && c.Scope != NoAccount:
		return Never, "it is a command, and no tool"
	case p.ReadOnly && c.Effects.Changes:
		return Never, "this server runs with --read-only"
	case forbidden:
		return Alone, "it is forbidden_for_ai, and this caller does not come over MCP"
	case risk == handoff.Critical:
		return WithApproval, "its risk is critical: a person must approve it out of band, by typing the approval's id"
	case risk == handoff.High:
		return WithApproval, "its risk is high: a person must approve each call"
	case c.Raised != "":
		return Alone, "its risk is " + string(risk) + ", but high, so that a person must approve, " + c.Raised
	}
	return Alone, "its risk is " + string(risk)
}
