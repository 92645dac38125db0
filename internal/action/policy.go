package action

import (
	"cmp"
	"reflect"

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
		"this call is refused: %s", d.Why)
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
	case risk == handoff.Critical && !caller.Person:
		return WithApproval, "its risk is critical: a person must approve it out of band, by typing the approval's id"
	case risk.Gated():
		return WithApproval, "its risk is " + string(risk) + ": a person must approve each call"
	case c.Raised != "":
		return Alone, "its risk is " + string(risk) + ", but high, so that a person must approve, " + c.Raised
	}
	return Alone, "its risk is " + string(risk)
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

// A Catalogue is the result of list_capabilities.
type Catalogue struct {
	Capabilities []Description `json:"capabilities"`
}

// errorSchema describes a failure with one of codes.
func errorSchema(codes []string) *Schema {
	reply := schemaOf(reflect.TypeFor[errcode.Reply]())
	failure := reply.Properties["error"].AnyOf[0] // the other choice is null, which a failure never is
	failure.Properties["code"].Enum = codes
	reply.Properties["error"] = failure
	return reply
}

// callEventSchema describes the event that logs a call of the named capability.
func callEventSchema(name string, codes []string) *Schema {
	detail := schemaOf(reflect.TypeFor[callDetail]())
	detail.Properties["args"] = &Schema{
		Description: "The arguments as given, masked. Those of a refused call may not match the input schema",
	}
	event := schemaOf(reflect.TypeFor[audit.Event]())
	event.Properties["kind"].Enum = []string{string(audit.Call)}
	event.Properties["action"] = &Schema{Type: "string", Enum: []string{name}}
	event.Properties["outcome"] = &Schema{Type: "string", Enum: append([]string{"ok"}, codes...)}
	event.Properties["detail"] = detail
	return event
}

// ListCapabilities is the capability list_capabilities.
var ListCapabilities = Work(Capability{
	Name:    "list_capabilities",
	Title:   "List the capabilities",
	Purpose: "Every capability with its risk, or one with its input, output, error and audit schemas.",
	Command: "capabilities",
	Risk:    handoff.Low,
	Scope:   NoAccount,
	Uncut:   true,
}, runListCapabilities)

func runListCapabilities(c *Job, in *CatalogueInput) (out Catalogue, err error) {
	for _, capability := range c.path.Registry {
		decision := c.path.Decide(c.Caller, capability)
		description := Description{Capability: *capability}
		switch {
		case c.Via == audit.ViaMCP && decision.Access == Never:
			continue
		case in.Name == capability.Name, in.Name == "" && c.Via != audit.ViaMCP:
			description = capability.Describe()
		case in.Name != "":
			continue
		}
		description.Risk = decision.Risk
		out.Capabilities = append(out.Capabilities, description)
	}
	if out.Capabilities == nil {
		return out, errcode.New(errcode.NotFound, "Leave out the name for a list.", "there is no such capability")
	}
	return out, nil
}

// CatalogueInput is the input of list_capabilities.
type CatalogueInput struct {
	Name string `json:"name,omitempty" is:"lower" desc:"Show only this one, with its schemas"`
}

// A Description is a capability as data. No model can afford all the schemas, so over MCP they come only by name.
type Description struct {
	Capability
	Input  *Schema `json:"input_schema,omitempty"`
	Output *Schema `json:"output_schema,omitempty"`
	Error  *Schema `json:"error_schema,omitempty"`
	Audit  *Schema `json:"audit_schema,omitempty"`
}

// Describe returns the capability with its four schemas.
func (c *Capability) Describe() Description {
	var codes []string
	for _, code := range c.Codes() {
		codes = append(codes, string(code))
	}
	return Description{
		Capability: *c,
		Input:      c.Input(),
		Output:     c.Output(),
		Error:      errorSchema(codes),
		Audit:      callEventSchema(c.Name, codes),
	}
}
