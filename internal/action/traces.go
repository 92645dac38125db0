package action

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/rawjson"
	"handoffd/internal/similar"
	"handoffd/store"
)

// distinctive is the length from which a text is taken to be one need's own. Every summary has it.
const distinctive = 20

// traces are the places where a need's text is stored outside its own row and events.
type traces struct {
	handoffs []handoff.Handoff // the need, then its attempts that were never filed
	remains  []string          // the refs of other handoffs with its summary
	summary  string            // folded, as are texts
	texts    []string
	seqs     []int64 // of calls that were logged under another ref, or none
	searched int64   // the log has been searched up to here

	passages   passages // all of the text
	ownWords   passages // its summary and notes: unrelated needs often have the same criteria
	nearCopies []NearCopy
	nearRefs   []string // of other handoffs that hold a near copy
}

// gather finds the traces of a handoff. A second time, it searches only the events since the first.
func (t *traces) gather(c *call, tx *store.Tx, id string) error {
	h, err := c.find(tx, id)
	if err != nil {
		return err
	}
	alike, err := tx.SameText(h)
	if err != nil {
		return err
	}
	t.handoffs, t.remains, t.summary, t.texts = []handoff.Handoff{*h}, nil, loose(string(h.Summary)), nil
	for _, other := range alike {
		if other.Account == h.Account && other.ID == "" && !other.State.Open() {
			t.handoffs = append(t.handoffs, other)
		} else {
			t.remains = append(t.remains, other.Ref())
		}
	}
	for _, h := range t.handoffs {
		local, err := tx.Local(h.Num)
		if err != nil {
			return err
		}
		for _, text := range append([]string{string(h.Summary), string(h.Hint), string(local.Notes), string(h.Verdict)}, h.Criteria...) {
			if text != "" {
				t.texts = append(t.texts, loose(text))
				t.passages.add(text)
			}
		}
		t.ownWords.add(string(h.Summary))
		t.ownWords.add(string(local.Notes))
		// Earlier notes, labels and evidence survive only in its calls.
		if err := tx.EachEvent(store.EventFilter{Ref: h.Ref(), Kind: audit.Call}, t.addArgs); err != nil {
			return err
		}
	}
	if t.texts == nil {
		return nil
	}
	return t.search(tx)
}

// gatherEvent is gather for one event's detail.
func (t *traces) gatherEvent(tx *store.Tx, event *audit.Event) error {
	t.seqs = []int64{event.Seq}
	if event.Erased() {
		return nil
	}
	for _, text := range prose(gjson.ParseBytes(event.Detail)) {
		t.passages.add(text)
		t.ownWords.add(text)
	}
	return tx.ScanEvents(store.EventFilter{After: t.searched}, func(e *audit.Event, _ bool) error {
		t.searched = e.Seq
		if e.Seq != event.Seq {
			t.noteNearCopy(e)
		}
		return nil
	})
}

func (t *traces) addArgs(e *audit.Event) error {
	for name, value := range gjson.GetBytes(e.Detail, "args").ForEach {
		if !slices.Contains([]string{"notes", "replace_notes", "evidence", "labels"}, name.Str) || value.IsBool() {
			continue
		}
		if text := loose(value.String()); text != "" && !slices.Contains(t.texts, text) {
			t.texts = append(t.texts, text)
			t.passages.add(text)
		}
	}
	return nil
}

func (t *traces) search(tx *store.Tx) error {
	return tx.ScanEvents(store.EventFilter{After: t.searched}, func(e *audit.Event, _ bool) error {
		t.searched = e.Seq
		ref := string(e.Ref)
		switch {
		case t.erases(ref):
		case e.Kind == audit.Call && t.quotedBy(e):
			t.seqs = append(t.seqs, e.Seq)
		default:
			t.noteNearCopy(e)
		}
		return nil
	})
}

// erases reports whether the handoff with this ref loses its text, and so its events do.
func (t *traces) erases(ref string) bool {
	return ref != "" && slices.ContainsFunc(t.handoffs, func(h handoff.Handoff) bool { return h.Ref() == ref })
}

func (t *traces) quotedBy(call *audit.Event) bool {
	args := gjson.GetBytes(call.Detail, "args")
	if call.Ref == "" {
		return t.shownIn(string(call.Action), args)
	}
	return t.strayFiling(string(call.Ref), args)
}

// noteNearCopy notes an event that shares much of the text. If another handoff stores what the event
// says, erasing the event would not remove it, so that handoff is noted instead.
func (t *traces) noteNearCopy(e *audit.Event) {
	ref := string(e.Ref)
	if e.Erased() || e.Kind == audit.Erased || e.Kind == audit.BackupMarked || slices.Contains(t.remains, ref) {
		return
	}
	detail := gjson.ParseBytes(e.Detail)
	if ref != "" && (e.Kind != audit.Call || e.Outcome == "ok") {
		if !slices.Contains(t.nearRefs, ref) && t.ownWords.copyIn(detail) != "" {
			t.nearRefs = append(t.nearRefs, ref)
		}
		return
	}
	if text := t.passages.copyIn(detail); text != "" {
		t.nearCopies = append(t.nearCopies, NearCopy{
			Seq: e.Seq, Action: e.Action, Outcome: e.Outcome, Excerpt: rawjson.Cut(text, excerptLength),
		})
	}
}

// sharing returns the refs of the other handoffs that keep the text, or much of it.
func (t *traces) sharing() []string { return slices.Concat(t.remains, t.nearRefs) }

// strayFiling reports whether a call about another handoff carried the summary,
// as one does that was refused for rewording it.
func (t *traces) strayFiling(ref string, args gjson.Result) bool {
	summary := args.Get("gap_summary")
	return summary.Exists() && t.summary != "" && loose(summary.Str) == t.summary && !slices.Contains(t.remains, ref)
}

// shownIn reports whether the arguments of a call about no handoff quote one of the texts, or search for its words.
func (t *traces) shownIn(action string, args gjson.Result) (shown bool) {
	if action == "search_handoffs" || action == "list_handoffs" {
		words, all := strings.Fields(loose(args.Get("query").Str+args.Get("label").Str)), " "+strings.Join(t.texts, " ")
		shown = len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, " "+word) })
	}
	rawjson.Rewrite(nil, "", args, func(_, value string) string {
		if !shown && len(value) >= distinctive {
			value := loose(value)
			shown = t.summary != "" && strings.Contains(value, t.summary) || slices.ContainsFunc(t.texts, func(text string) bool {
				return utf8.RuneCountInString(text) >= distinctive && strings.Contains(value, text)
			})
		}
		return value
	})
	return shown
}

// unerased returns the seqs found, less any that another process has erased since.
func unerased(tx *store.Tx, found []int64) (seqs []int64, err error) {
	for _, seq := range found {
		if e, err := tx.Event(seq); err != nil {
			return nil, err
		} else if e != nil && !e.Erased() {
			seqs = append(seqs, seq)
		}
	}
	return seqs, nil
}

// loose returns text's words without case, accents or punctuation.
func loose(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(similar.Fold(text)), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }), " ")
}
