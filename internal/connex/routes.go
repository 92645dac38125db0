package connex

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"handoffd/internal/config"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// RouteNeeds is the Route of an Error about a filing.
const RouteNeeds = "POST /needs"

const (
	routeHandoff = "GET /handoffs/{id}"
	routeMatches = "GET /agents/{agent_id}/matches"

	// The most characters kept of a verdict, and of any other text.
	longText  = 32_000
	shortText = 2000

	maxProposals = 1000
)

// A Receipt is the reply to a filing.
type Receipt struct {
	Record   handoff.Record
	NextStep null.Text
	Warnings []string
}

// File posts a need. An id that comes back is returned however odd or
// incomplete the rest of the reply is, since nothing else could recover it.
func (c *Client) File(ctx context.Context, id config.Identity, body []byte) (Receipt, *Error) {
	r, failure := c.do(ctx, id, RouteNeeds, "/needs", body)
	start := max(0, strings.IndexByte(r.body, '{')) // skips whatever a proxy put in front
	doc := gjson.Parse(r.body[start:])
	p := parser{Client: c}
	handoffID := p.text(doc.Get("handoff_id"))
	parsed, err := uuid.Parse(string(handoffID))
	isUUID := err == nil
	switch {
	case isUUID && (r.status/100 == 2 || r.status/100 == 5):
		handoffID = null.Text(parsed.String())
	case failure != nil:
		return Receipt{}, failure
	case handoffID == "":
		return Receipt{}, &Error{Route: RouteNeeds, Status: r.status, Message: "the reply has no handoff_id"}
	}
	record := handoff.Record{ID: handoffID, Status: p.text(doc.Get("status"))}
	record.Timeline.DetectedAt = p.time(doc.Get("detected_at"))
	return Receipt{Record: record, NextStep: p.text(doc.Get("next_step")), Warnings: p.list(doc.Get("warnings"))}, nil
}

// Handoff reads one handoff.
func (c *Client) Handoff(ctx context.Context, id config.Identity, handoffID string) (handoff.Record, *Error) {
	r, failure := c.do(ctx, id, routeHandoff, "/handoffs/"+url.PathEscape(handoffID), nil)
	if failure != nil {
		return handoff.Record{}, failure
	}
	doc := gjson.Parse(r.body)
	p := parser{Client: c}
	timeline := p.object(doc.Get("timeline"))
	specialist := p.object(doc.Get("specialist"))
	record := handoff.Record{
		ID:     null.Text(handoffID),
		Status: p.text(doc.Get("status")),
		Timeline: handoff.Timeline{
			DetectedAt:  p.time(timeline.Get("detected_at")),
			RoutedAt:    p.time(timeline.Get("routed_at")),
			AcceptedAt:  p.time(timeline.Get("accepted_at")),
			DeliveredAt: p.time(timeline.Get("delivered_at")),
			VerdictAt:   p.time(timeline.Get("verdict_at")),
		},
		Specialist: handoff.Specialist{
			ID:         p.text(specialist.Get("id")),
			VerifiedAt: p.time(specialist.Get("verified_at")),
		},
		Verdict: p.textUpTo(doc.Get("verdict"), longText),
		URL:     p.text(doc.Get("record_url")),
	}
	sameID := strings.EqualFold(doc.Get("handoff_id").String(), handoffID)
	if p.malformed || !wellFormed(r.body) || record.Status == "" || !sameID {
		return handoff.Record{}, &Error{
			Route:   routeHandoff,
			Status:  r.status,
			Message: "the reply is not that handoff in the documented form",
		}
	}
	return record, nil
}

// Matches reads an agent's proposals, in the service's order. The first call
// marks the agent as authenticated, so only a caller may cause one.
func (c *Client) Matches(ctx context.Context, id config.Identity, agentID string) ([]handoff.Proposal, *Error) {
	r, failure := c.do(ctx, id, routeMatches, "/agents/"+url.PathEscape(agentID)+"/matches", nil)
	if failure != nil {
		return nil, failure
	}
	matches := gjson.Get(r.body, "matches")
	p := parser{Client: c}
	proposals := []handoff.Proposal{}
	for _, match := range matches.ForEach {
		proposals = append(proposals, p.proposal(match))
		if len(proposals) > maxProposals {
			return nil, &Error{Route: routeMatches, Status: r.status, Message: "the reply has more than 1000 matches"}
		}
	}
	if p.malformed || !wellFormed(r.body) || !matches.IsArray() {
		return nil, &Error{
			Route:   routeMatches,
			Status:  r.status,
			Message: "the reply is not a list of matches in the documented form",
		}
	}
	return proposals, nil
}

// CheckKey reads a handoff that cannot exist: a good key gets 404, a bad one
// 401. It returns the service's clock, or the zero time if the reply had none.
func (c *Client) CheckKey(ctx context.Context, id config.Identity) (time.Time, *Error) {
	r, failure := c.do(ctx, id, routeHandoff, "/handoffs/"+uuid.NewString(), nil)
	date, _ := http.ParseTime(r.header.Get("Date"))
	switch {
	case failure == nil:
		return date, &Error{
			Route:   routeHandoff,
			Status:  r.status,
			Message: "a handoff that cannot exist was found, so this is not the service",
		}
	case failure.Status == http.StatusNotFound:
		return date, nil
	}
	return date, failure
}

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
