package action

import (
	"reflect"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/schema"
)

// A Catalogue is the result of list_capabilities.
type Catalogue struct {
	Capabilities []Description `json:"capabilities"`
}

// A Description is a capability as data.
type Description struct {
	Name    string         `json:"name"`
	Title   string         `json:"title"`
	Purpose string         `json:"purpose"`
	Command string         `json:"command"`
	Tool    bool           `json:"tool"`
	Risk    handoff.Risk   `json:"risk"`
	Raised  string         `json:"high_risk_when,omitempty"`
	Scope   Scope          `json:"scope"`
	Effects Effects        `json:"side_effects"`
	Input   *schema.Schema `json:"input_schema"`
	Output  *schema.Schema `json:"output_schema"`
	Error   *schema.Schema `json:"error_schema"`
	Audit   *schema.Schema `json:"audit_schema"`
}

// Describe returns the capability with its four schemas and its declared risk.
func (c *Capability) Describe() Description {
	var codes []string
	for _, code := range c.Codes() {
		codes = append(codes, string(code))
	}
	return Description{
		Name:    c.Name,
		Title:   c.Title,
		Purpose: c.Purpose,
		Command: c.Command,
		Tool:    c.Tool,
		Risk:    c.Risk,
		Raised:  c.Raised,
		Scope:   c.Scope,
		Effects: c.Effects,
		Input:   c.Input(),
		Output:  c.Output(),
		Error:   errorSchema(codes),
		Audit:   callEventSchema(c.Name, codes),
	}
}

// errorSchema describes a failure with one of codes.
func errorSchema(codes []string) *schema.Schema {
	reply := schema.Of(reflect.TypeFor[errcode.Reply]())
	failure := reply.Properties["error"].AnyOf[0] // the other choice is null, which a failure never is
	failure.Properties["code"].Enum = codes
	reply.Properties["error"] = failure
	return reply
}

// callEventSchema describes the event that logs a call of the named capability.
func callEventSchema(name string, codes []string) *schema.Schema {
	detail := schema.Of(reflect.TypeFor[callDetail]())
	detail.Properties["args"] = &schema.Schema{
		Description: "The arguments as given, masked. Those of a refused call may not match the input schema",
	}
	event := schema.Of(reflect.TypeFor[audit.Event]())
	event.Properties["kind"].Enum = []string{string(audit.Call)}
	event.Properties["action"] = &schema.Schema{Type: "string", Enum: []string{name}}
	event.Properties["outcome"] = &schema.Schema{Type: "string", Enum: append([]string{"ok"}, codes...)}
	event.Properties["detail"] = detail
	return event
}

func listCapabilities() *Capability {
	return define(Capability{
		Name:    "list_capabilities",
		Title:   "List the capabilities",
		Purpose: "Every capability with its risk and its input, output, error and audit schemas.",
		Command: "capabilities",
		Risk:    handoff.Low,
		Scope:   NoAccount,
		Effects: reads(false),
	}, runListCapabilities)
}

func runListCapabilities(c *call, _ *struct{}) (Catalogue, error) {
	c.budget = 0
	var out Catalogue
	for _, capability := range Registry() {
		decision := c.Decide(c.Caller, capability)
		if c.Via == audit.ViaMCP && decision.Access == Never {
			continue
		}
		description := capability.Describe()
		description.Risk = decision.Risk
		out.Capabilities = append(out.Capabilities, description)
	}
	return out, nil
}
