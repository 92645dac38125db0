package action

import (
	"handoffd/internal/audit"
	"handoffd/internal/handoff"
)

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

// GetPermissions is the capability get_permissions.
var GetPermissions = Work(Capability{
	Name:    "get_permissions",
	Title:   "Show what this caller may do",
	Purpose: "What you may do alone, with a person's approval or never, and why.",
	Command: "permissions",
	Tool:    true,
	Risk:    handoff.Low,
	Scope:   NoAccount,
}, runPermissions)

func runPermissions(c *Job, _ *struct{}) (Permissions, error) {
	out := Permissions{
		Account:   c.Account,
		Actor:     c.Actor,
		Via:       c.Via,
		Person:    c.Person,
		ReadOnly:  c.path.ReadOnly,
		RateLimit: c.Settings.RateLimit,
	}
	for _, capability := range c.path.Registry {
		if capability.Tool || c.Via != audit.ViaMCP {
			out.Permissions = append(out.Permissions, c.path.Decide(c.Caller, capability))
		}
	}
	return out, nil
}
