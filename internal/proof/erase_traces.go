package proof

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/internal/similar"
	"handoffd/store"
)

// distinctiveLength is the length from which a text is taken to be one need's own. Every summary has it.
const distinctiveLength = 20

// localTextArgs are the arguments whose earlier values survive only in a handoff's calls.
var localTextArgs = []string{"notes", "replace_notes", "evidence", "labels"}

// traces are the places where a text is stored outside its own row and events.
// Finding them a second time searches only the events that were logged since the first.
type traces struct {
	// What is looked for:
	summary  string   // normalized
	texts    []string // normalized
	passages passages // all of the text
	ownWords passages // the summary and the notes alone, since unrelated needs often have the same criteria

	// What was found:
	handoffs     []handoff.Handoff // the need, then its attempts that were never filed
	twinRefs     []string          // other handoffs with the same summary
	nearCopyRefs []string          // other handoffs that hold a near copy
	seqs         []int64           // calls that quote the text, and were logged under another ref or none
	nearCopies   []NearCopy
	searchedUpTo int64
}

// otherHolders returns the refs of the other handoffs that keep the text, or much of it.
func (t *traces) otherHolders() []string { return slices.Concat(t.twinRefs, t.nearCopyRefs) }

func (t *traces) findOfHandoff(tx *store.Tx, ref string) error {
	h, err := tx.Handoff(handoff.ParseRef(ref))
	if err != nil {
		return err
	}
	if h == nil {
		return errcode.NoHandoff()
	}
	if err := t.findTwins(tx, h); err != nil {
		return err
	}
	t.summary = normalize(string(h.Summary))
	t.texts = nil
	for _, attempt := range t.handoffs {
		if err := t.addTextsOf(tx, &attempt); err != nil {
			return err
		}
	}
	if len(t.texts) == 0 {
		return nil
	}
	return t.search(tx, func(e *audit.Event) {
		switch {
		case t.includes(string(e.Ref)): // a handoff's own events go with it
		case e.Kind == audit.Call && t.isQuotedBy(e):
			t.seqs = append(t.seqs, e.Seq)
		default:
			t.noteNearCopy(e)
		}
	})
}

func (t *traces) findOfEvent(tx *store.Tx, event *audit.Event) error {
	t.seqs = []int64{event.Seq}
	if event.Erased() {
		return nil
	}
	for _, text := range prose(gjson.ParseBytes(event.Detail)) {
		t.passages.add(text)
		t.ownWords.add(text)
	}
	return t.search(tx, func(e *audit.Event) {
		if e.Seq != event.Seq {
			t.noteNearCopy(e)
		}
	})
}

// findTwins sorts the handoffs with h's text into failed attempts, which are erased with it, and the rest.
func (t *traces) findTwins(tx *store.Tx, h *handoff.Handoff) error {
	twins, err := tx.SameText(h)
	if err != nil {
		return err
	}
	t.handoffs = []handoff.Handoff{*h}
	t.twinRefs = nil
	for _, twin := range twins {
		if twin.Account == h.Account && twin.ID == "" && !twin.State.Open() {
			t.handoffs = append(t.handoffs, twin)
		} else {
			t.twinRefs = append(t.twinRefs, twin.Ref())
		}
	}
	return nil
}

func (t *traces) addTextsOf(tx *store.Tx, h *handoff.Handoff) error {
	local, err := tx.Local(h.Num)
	if err != nil {
		return err
	}
	texts := []string{string(h.Summary), string(h.Hint), string(local.Notes), string(h.Verdict)}
	for _, text := range slices.Concat(texts, h.Criteria) {
		t.addText(text)
	}
	t.ownWords.add(string(h.Summary))
	t.ownWords.add(string(local.Notes))
	return tx.EachEvent(store.EventFilter{Ref: h.Ref(), Kind: audit.Call}, func(call *audit.Event) error {
		for name, value := range argsOf(call).ForEach {
			if slices.Contains(localTextArgs, name.Str) && !value.IsBool() {
				t.addText(value.String())
			}
		}
		return nil
	})
}

func (t *traces) addText(text string) {
	normalized := normalize(text)
	if normalized != "" && !slices.Contains(t.texts, normalized) {
		t.texts = append(t.texts, normalized)
		t.passages.add(text)
	}
}

// search calls visit for each event that has not been searched yet.
func (t *traces) search(tx *store.Tx, visit func(*audit.Event)) error {
	return tx.EachEvent(store.EventFilter{After: t.searchedUpTo}, func(e *audit.Event) error {
		t.searchedUpTo = e.Seq
		visit(e)
		return nil
	})
}

// includes reports whether ref is one of the handoffs that lose their text.
func (t *traces) includes(ref string) bool {
	return ref != "" && slices.ContainsFunc(t.handoffs, func(h handoff.Handoff) bool { return h.Ref() == ref })
}

// isQuotedBy reports whether a call about another handoff, or about none, holds the text.
func (t *traces) isQuotedBy(call *audit.Event) bool {
	args := argsOf(call)
	if call.Ref == "" {
		return t.isRevealedBy(string(call.Action), args)
	}
	// A filing that was refused as a duplicate is logged under the handoff that it resembled.
	carriesSummary := t.summary != "" && normalize(args.Get("gap_summary").Str) == t.summary
	return carriesSummary && !slices.Contains(t.twinRefs, string(call.Ref))
}

// isRevealedBy reports whether the arguments of an action quote one of the texts, or search for its words.
func (t *traces) isRevealedBy(action string, args gjson.Result) bool {
	isSearch := action == "search_handoffs" || action == "list_handoffs"
	if isSearch && t.matchesQuery(args.Get("query").Str+args.Get("label").Str) {
		return true
	}
	for _, s := range longStrings(args) {
		if t.isQuotedIn(normalize(s.text)) {
			return true
		}
	}
	return false
}

// matchesQuery reports whether each word of a query starts a word of the texts.
func (t *traces) matchesQuery(query string) bool {
	words := strings.Fields(normalize(query))
	all := " " + strings.Join(t.texts, " ")
	for _, word := range words {
		if !strings.Contains(all, " "+word) {
			return false
		}
	}
	return len(words) > 0
}

func (t *traces) isQuotedIn(normalized string) bool {
	for _, text := range t.texts {
		distinctive := text == t.summary || utf8.RuneCountInString(text) >= distinctiveLength
		if distinctive && strings.Contains(normalized, text) {
			return true
		}
	}
	return false
}

// noteNearCopy notes an event that shares much of the text. If another handoff stores what the event
// says, erasing the event would not remove it, so that handoff is noted instead.
func (t *traces) noteNearCopy(e *audit.Event) {
	ref := string(e.Ref)
	if e.Erased() || isNeededToVerify(e) || slices.Contains(t.twinRefs, ref) {
		return
	}
	detail := gjson.ParseBytes(e.Detail)
	storedByHandoff := ref != "" && (e.Kind != audit.Call || e.Outcome == "ok")
	if storedByHandoff {
		if !slices.Contains(t.nearCopyRefs, ref) && t.ownWords.copyIn(detail) != "" {
			t.nearCopyRefs = append(t.nearCopyRefs, ref)
		}
		return
	}
	if text := t.passages.copyIn(detail); text != "" {
		t.nearCopies = append(t.nearCopies, NearCopy{
			Seq:     e.Seq,
			Action:  e.Action,
			Outcome: e.Outcome,
			Excerpt: rawjson.Cut(text, excerptLength),
		})
	}
}

// argsOf returns a call's arguments, which can have any shape that the caller gave them.
func argsOf(call *audit.Event) gjson.Result { return gjson.GetBytes(call.Detail, "args") }

// normalize returns text's words without case, accents or punctuation.
func normalize(text string) string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }
	words := strings.FieldsFunc(similar.Fold(text), isSeparator)
	return strings.Join(words, " ")
}
