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
	failure, event := schema.Of(reflect.TypeFor[errcode.Reply]()), schema.Of(reflect.TypeFor[audit.Event]())
	code := failure.Properties["error"].AnyOf[0].Properties["code"]
	for _, possible := range c.Codes() {
		code.Enum = append(code.Enum, string(possible))
	}
	failure.Properties["error"] = failure.Properties["error"].AnyOf[0]
	event.Properties["kind"].Enum = []string{string(audit.Call)}
	event.Properties["action"] = &schema.Schema{Type: "string", Enum: []string{c.Name}}
	event.Properties["outcome"] = &schema.Schema{Type: "string", Enum: append([]string{"ok"}, code.Enum...)}
	event.Properties["detail"] = schema.Of(reflect.TypeFor[callDetail]())
	event.Properties["detail"].Properties["args"] = &schema.Schema{Description: "The arguments as given, masked; a refused call's need not match the input schema"}
	return Description{c.Name, c.Title, c.Purpose, c.Command, c.Tool, c.Risk, c.Raised, c.Scope, c.Effects, c.Input(), c.Output(), failure, event}
}

func listCapabilities() *Capability {
	return define(Capability{
		Name: "list_capabilities", Title: "List the capabilities", Command: "capabilities",
		Purpose: "Every capability with its risk and its input, output, error and audit schemas.",
		Risk:    handoff.Low, Scope: NoAccount, Effects: reads(false),
	}, func(c *call, _ *struct{}) (out Catalogue, _ error) {
		c.budget = 0
		for _, capability := range Registry() {
			if decision := c.Decide(c.Caller, capability); c.Via != audit.ViaMCP || decision.Access != Never {
				description := capability.Describe()
				description.Risk = decision.Risk
				out.Capabilities = append(out.Capabilities, description)
			}
		}
		return out, nil
	})
}
