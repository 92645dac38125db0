package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A Step is one small change.
type Step struct {
	Host string // empty for the service and the shell's key
	What string // for a person, as an imperative sentence

	// Notes are what a person should know once it is done.
	Notes []string

	optional bool // its failure is no failure of the whole
	apply    func(context.Context) error
}

// A Plan is what setup would do.
type Plan struct {
	Steps []Step
	// Notes are what a person should know. Applying the steps may add more.
	Notes []string
	// Problems say why hosts were left out.
	Problems []error
}

func (p *Plan) add(step Step) { p.Steps = append(p.Steps, step) }

func (p *Plan) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

func (p *Plan) noteAll(texts []string) {
	for _, text := range texts {
		p.note("%s", text)
	}
}

// noteOnceDone adds a note that holds only if the latest step works.
func (p *Plan) noteOnceDone(text string) {
	last := &p.Steps[len(p.Steps)-1]
	last.Notes = append(last.Notes, text)
}

// Outlook returns the notes as they will be if every step works.
func (p *Plan) Outlook() []string {
	outlook := Plan{Notes: slices.Clone(p.Notes)}
	for _, step := range p.Steps {
		outlook.noteAll(step.Notes)
	}
	return outlook.Notes
}

// Apply takes the steps in order, and calls done after each that works. A failure skips
// the rest of that host's steps and undoes nothing. The error has the plan's problems too.
func (p *Plan) Apply(ctx context.Context, done func(Step)) error {
	problems := slices.Clone(p.Problems)
	failed := map[string]bool{}
	for _, step := range p.Steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if failed[step.Host] {
			continue
		}
		err := step.apply(ctx)
		switch {
		case err == nil:
			done(step)
			p.noteAll(step.Notes)
		case step.optional:
			p.note("Not done: %s: %s", step.What, err)
		default:
			failed[step.Host] = true
			problems = append(problems, fmt.Errorf("not done: %s: %w", step, err))
		}
	}
	return errors.Join(problems...)
}

func (s Step) String() string {
	if s.Host == "" {
		return s.What
	}
	return s.Host + ": " + s.What
}
