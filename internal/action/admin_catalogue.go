package action

import (
	"reflect"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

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
