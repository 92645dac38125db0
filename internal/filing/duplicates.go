package filing

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// A need is compared with those that are in flight, so that one problem is not charged for twice.
// Each pair of needs is judged once, by whoever files the later one.

// doubledCall is how soon a repeat is taken for a host sending one call twice.
const doubledCall = 10 * time.Second

// A rival is a need that a filing may repeat.
type rival struct {
	*handoff.Handoff
	same       bool // the service would get the same text
	sharesWord bool // or it has no text here to tell by
	likeness   float64
}

// closestFirst compares need with each handoff. Equally close ones keep their order.
func closestFirst(need handoff.Need, handoffs []handoff.Handoff) []rival {
	digest := need.Digest()
	words := handoff.Analyse(string(need.Summary))
	rivals := make([]rival, len(handoffs))
	for i, h := range handoffs {
		theirs := handoff.Analyse(string(h.Summary))
		rivals[i] = rival{Handoff: &h, sharesWord: !words.Unrelated(theirs), likeness: words.Score(theirs)}
		if h.NeedDigest == digest {
			rivals[i] = rival{Handoff: &h, same: true, sharesWord: true, likeness: math.Inf(1)}
		}
	}
	slices.SortStableFunc(rivals, func(a, b rival) int { return cmp.Compare(b.likeness, a.likeness) })
	return rivals
}

// A repeat stops a filing that repeats an open need, which is then the answer.
type repeat struct{ *handoff.Handoff }

func (r repeat) Error() string { return "already filed as " + r.Ref() }

// checkDuplicates settles an exact repeat, and fails until the caller has judged every other need that is in flight.
// It returns why a person must approve the filing, if one must.
func (f *filer) checkDuplicates(tx *store.Tx, draft *action.Draft) (reasons []string, err error) {
	if f.Approval != nil && !f.Approval.Uncompared {
		return nil, nil
	}
	inFlight, err := tx.InFlight(f.Now())
	if err != nil {
		return nil, err
	}
	all := closestFirst(f.in.need, inFlight)
	own := slices.DeleteFunc(slices.Clone(all), func(r rival) bool { return r.Account != f.Account })
	if f.Approval != nil {
		draft, err := f.Find(tx, string(f.Approval.Ref))
		if err != nil || draft.State.Filed() { // under its own ref, and perhaps concluded by now
			return nil, cmp.Or[error](
				err,
				errcode.New(errcode.PossibleDuplicate, "Go on with that.", "%s has been filed since", f.Ref),
			)
		}
		sentBefore := func(r rival) bool {
			return r.Num != draft.Num && r.SentAt <= f.Approval.RequestedAt || !r.State.Open()
		}
		return nil, f.askAbout(slices.DeleteFunc(own, sentBefore))
	}

	for _, r := range own {
		if r.same && r.State.Open() && (!f.in.AllowDuplicate || f.justSent(r.Handoff)) {
			return nil, f.objectTo(r.Handoff)
		}
	}
	if wasAsked, err := f.WasAsked(tx, draft); err != nil || wasAsked {
		return nil, err
	}
	own = slices.DeleteFunc(own, func(r rival) bool { return !r.same && r.IsAmong(f.in.DistinctFrom) })
	if len(own) > 0 && !f.in.AllowDuplicate {
		return nil, f.askAbout(own)
	}

	for _, r := range own {
		if r.sharesWord && r.ID == "" && r.State.Open() {
			reasons = append(reasons, "It may repeat "+r.Ref()+", which may already exist at ConnexAgents, "+
				"so the need could be filed and charged twice.")
		}
	}
	draft.MayRepeat, err = f.repeatedElsewhere(tx, all)
	if len(draft.MayRepeat) > 0 {
		reasons = append(reasons, otherKeyReason)
	}
	return reasons, err
}

// justSent reports whether h was sent shortly before the call began, or since.
func (f *filer) justSent(h *handoff.Handoff) bool {
	return h.SentAt.Within(doubledCall+time.Since(f.Began), f.Now())
}

// objectTo returns the answer to an exact repeat of the open need h.
func (f *filer) objectTo(h *handoff.Handoff) error {
	f.About(h)
	h.State = h.StateAt(f.Now())
	although := "overdue"
	switch {
	case h.State == handoff.Unconfirmed:
		return errcode.MayExist(h, "the same need was sent before, and the service's answer was lost")
	case h.State == handoff.Sending, h.ArchivedAt == "" && !h.Overdue(f.Now()):
		return repeat{Handoff: h}
	case h.ArchivedAt != "":
		although = "archived here"
	}
	e := errcode.New(errcode.PossibleDuplicate,
		"Read it with get_handoff. Filing again makes a second need that may be charged too. "+
			"If that is wanted, call again with allow_duplicate.",
		"not filed: %s, which is %s, is the same need; it is %s, but the service still has it. "+
			"A deadline cannot be extended", h.Ref(), h.State, although)
	e.Open = []errcode.OpenNeed{errcode.Mention(h, f.Now())}
	return e.About(h)
}

// askAbout holds a filing until the caller has judged the rivals, if there are any. The hint leaves
// their refs out, so that it cannot be pasted without reading.
func (f *filer) askAbout(rivals []rival) error {
	const mostShown = 20      // at a time, since overdue needs stay open for ever
	const allSummaries = 2500 // characters: up to five are whole, and more share the same room
	const eachProject = 80
	if len(rivals) == 0 {
		return nil
	}
	hint := "If one in open is the same problem, do not file: go on with it (get_handoff). " +
		"Otherwise repeat this call, adding to distinct_from the ref of each that is another problem."
	if f.Via == audit.ViaCLI {
		hint = "If one of these is the same problem, do not file: go on with it (`handoffd show REF`). " +
			"Otherwise repeat this command, adding --distinct-from REF for each that is another problem."
	}
	e := errcode.New(errcode.PossibleDuplicate, hint,
		"not filed: it may be the same problem as a need that is already under way, which would be charged twice")
	shown := rivals[:min(len(rivals), mostShown)]
	for _, r := range shown {
		need := errcode.Mention(r.Handoff, f.Now())
		need.Summary = rawjson.Cut(need.Summary, allSummaries/len(shown))
		need.Project = rawjson.Cut(need.Project, eachProject)
		e.Open = append(e.Open, need)
	}
	e.IsQuestion = true
	e.About(rivals[0].Handoff).State = e.Open[0].State
	if f.Approval == nil {
		f.About(rivals[0].Handoff)
		f.Questioned = true
	}
	return e
}

// otherKeyReason is the reason for an approval. The agent reads it, so it names nothing of the other account.
const otherKeyReason = "It may repeat a need that was filed with another key, " +
	"so it could be charged twice. `handoffd approve ID` and the web page show a person that need."

// askAboutNeighbours asks the service about each account that has a need like
// this one. It runs before the filing's transaction, which must not wait for the network.
func (f *filer) askAboutNeighbours() error {
	var agentID null.Text
	var others []account.Neighbour
	err := f.Store.Read(func(tx *store.Tx) (err error) {
		agentID, others, err = f.neighbours(tx)
		return err
	})
	if err != nil || len(others) == 0 || f.Approval != nil {
		return err
	}
	if f.in.DryRun { // a real filing takes its token when it is sent
		if err := f.TakeRateToken(); err != nil {
			return err
		}
	}
	id := f.Own.Identity
	id.AgentID = string(agentID)
	f.sameAgent = map[string]bool{}
	for _, other := range others {
		f.sameAgent[other.ID] = f.Keys.MayBeSameAgent(f.Ctx, id, other)
	}
	return f.Ctx.Err()
}

// neighbours returns the account's agent id, and its neighbours that have an open need which shares a word with
// this one.
func (f *filer) neighbours(tx *store.Tx) (null.Text, []account.Neighbour, error) {
	agentID, err := tx.AgentID(f.Account)
	others, othersErr := account.Neighbours(tx, f.Own.URL, f.Account)
	unrelated := func(other account.Neighbour) bool {
		return !slices.ContainsFunc(closestFirst(f.in.need, other.Open), func(r rival) bool { return r.sharesWord })
	}
	return agentID, slices.DeleteFunc(others, unrelated), cmp.Or(err, othersErr)
}

// repeatedElsewhere returns the refs of other accounts' needs that are the same, or that share a word while their
// account may be this agent's under an earlier key. The caller cannot read them, so no argument answers for them.
func (f *filer) repeatedElsewhere(tx *store.Tx, rivals []rival) ([]string, error) {
	agentID, neighbours, err := f.neighbours(tx)
	maySame := map[string]bool{}
	for _, n := range neighbours {
		maySame[n.ID] = account.AgentIDsAllowSame(agentID, n.AgentID) // in case its need has only just been filed
	}
	maps.Copy(maySame, f.sameAgent)

	var refs []string
	for _, r := range rivals {
		if r.Account != f.Account && (r.same || r.sharesWord && maySame[r.Account]) {
			refs = append(refs, r.Ref())
		}
	}
	return refs, err
}

// mostDistinct is the most ids in distinct_from.
const mostDistinct = 1000

// checkDistinctFrom leaves one id in each item, in its usual spelling. The ids are
// never looked up: one that is not the account's does nothing, and so tells nothing.
func (in *FileInput) checkDistinctFrom() []errcode.Problem {
	ids, ok := handoff.SplitIDs(in.DistinctFrom)
	if !ok {
		return []errcode.Problem{action.NotAnID("distinct_from")}
	}
	in.DistinctFrom = ids
	if len(ids) > mostDistinct {
		message := fmt.Sprintf("must have at most %d ids", mostDistinct)
		return []errcode.Problem{{Field: "distinct_from", Message: message}}
	}
	return nil
}
