package mcp

import (
	"context"
	_ "embed"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	//go:embed prompts/escalate_blocker.txt
	escalateBlocker string
	//go:embed prompts/resume_handoffs.txt
	resumeHandoffs string
	//go:embed prompts/verify_delivery.txt
	verifyDelivery string
)

type prompt struct {
	name        string
	description string
	arguments   []*sdk.PromptArgument
	steps       string
}

var prompts = []prompt{
	{
		name:        "escalate_blocker",
		description: "Hand a problem that blocks you to a specialist, once.",
		arguments:   []*sdk.PromptArgument{{Name: "blocker", Description: "What is failing"}},
		steps:       escalateBlocker,
	},
	{
		name:        "resume_handoffs",
		description: "Pick up whatever was handed off earlier.",
		steps:       resumeHandoffs,
	},
	{
		name:        "verify_delivery",
		description: "Test a delivery against its acceptance criteria.",
		arguments:   []*sdk.PromptArgument{{Name: "handoff_id", Description: "Ref or UUID"}},
		steps:       verifyDelivery,
	},
}

func (s *server) addPrompts() {
	for _, p := range prompts {
		get := func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			return s.fillPrompt(p, req.Params.Arguments), nil
		}
		s.sdk.AddPrompt(&sdk.Prompt{Name: p.name, Description: p.description, Arguments: p.arguments}, get)
	}
}

// fillPrompt quotes the given values after the steps, so that they read as data.
func (s *server) fillPrompt(p prompt, given map[string]string) *sdk.GetPromptResult {
	paragraphs := []string{strings.TrimSpace(p.steps)}
	for _, argument := range p.arguments {
		if value := strings.TrimSpace(given[argument.Name]); value != "" {
			paragraphs = append(paragraphs, argument.Name+": "+strconv.Quote(s.engine.Mask(value)))
		}
	}
	text := &sdk.TextContent{Text: strings.Join(paragraphs, "\n\n")}
	return &sdk.GetPromptResult{
		Description: p.description,
		Messages:    []*sdk.PromptMessage{{Role: "user", Content: text}},
	}
}
