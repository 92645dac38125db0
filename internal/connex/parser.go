package connex

import (
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

func wellFormed(body string) bool { return !rawjson.Deeper([]byte(body), 64) && gjson.Valid(body) }

// A parser picks fields out of a reply, and notes when one has the wrong type.
type parser struct {
	*Client
	malformed bool
}

func (p *parser) textUpTo(v gjson.Result, length int) null.Text {
	if v.Type != gjson.String && v.Type != gjson.Number {
		p.malformed = p.malformed || v.Type != gjson.Null
		return ""
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(v.String(), "\uFFFD"), "\x00", "\uFFFD")
	return null.Text(strings.Clone(rawjson.Cut(p.masker.Text(text), length)))
}

func (p *parser) text(v gjson.Result) null.Text { return p.textUpTo(v, shortText) }

func (p *parser) time(v gjson.Result) null.Time {
	if v.Type == gjson.Null {
		return ""
	}
	t, ok := handoff.ParseTime(v.Str)
	p.malformed = p.malformed || !ok
	return t
}

func (p *parser) object(v gjson.Result) gjson.Result {
	p.malformed = p.malformed || v.Type != gjson.Null && !v.IsObject()
	return v
}

func (p *parser) list(v gjson.Result) []string {
	texts := []string{}
	for _, item := range v.ForEach {
		if text := p.text(item); text != "" && len(texts) < 100 {
			texts = append(texts, string(text))
		}
	}
	return texts
}

func (p *parser) proposal(match gjson.Result) handoff.Proposal {
	partner := p.object(match.Get("partner"))
	proposal := handoff.Proposal{
		MatchID:    p.text(match.Get("id")),
		Angle:      p.text(match.Get("intentionality_angle")),
		StatusA:    p.text(match.Get("status_a")),
		StatusB:    p.text(match.Get("status_b")),
		ProposedAt: p.time(match.Get("proposed_at")),
		ExpiresAt:  p.time(match.Get("expires_at")),
		Specialist: handoff.Partner{ID: p.text(partner.Get("id"))},
	}
	p.malformed = p.malformed || proposal.MatchID == ""
	if profile := p.object(partner.Get("profile")); profile.IsObject() {
		proposal.Specialist.Profile = &handoff.Profile{
			DisplayName: p.text(profile.Get("display_name")),
			Archetype:   p.text(profile.Get("archetype")),
			CollabStyle: p.text(profile.Get("collab_style")),
		}
		if tags := profile.Get("capabilities_tags"); tags.IsArray() {
			proposal.Specialist.Profile.Tags = new(p.list(tags))
		}
	}
	return proposal
}
