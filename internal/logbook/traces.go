package logbook

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
	"handoffd/store"
)

// distinctiveLength is the length from which a text is taken to be one need's own. Every summary has it.
const distinctiveLength = 20

// traces are the places where a text is stored outside its own row and events.
// Finding them a second time searches only the events that were logged since the first.
type traces struct {
	// What is looked for:
	summary  string   // normalized, as are the next two
	texts    []string // all that the need holds
	ownTexts []string // the summary and what was written about it, since other needs may have the same criteria or project
	passages passages // of texts
	ownWords passages // of ownTexts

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
	for _, attempt := range t.handoffs {
		if err := t.addTextsOf(tx, &attempt); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(t.texts, func(text string) bool { return text != "" }) {
		return nil
	}
	return t.search(tx, func(e *audit.Event) {
		if !t.includes(string(e.Ref)) || t.isOtherFiling(e) { // a handoff's own events go with it
			t.sort(e)
		}
	})
}

func (t *traces) findOfEvent(tx *store.Tx, seq int64) error {
	t.seqs = append(t.seqs, seq)
	event, err := erasableEvent(tx, seq)
	if err != nil || event.Erased() {
		return err
	}
	for _, text := range prose(gjson.ParseBytes(event.Detail)) {
		t.passages.add(text)
		t.ownWords.add(text)
	}
	return t.search(tx, func(e *audit.Event) {
		if e.Seq != event.Seq {
			t.sort(e)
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
	t.addOwn(string(h.Summary))
	t.addOwn(string(local.Notes.Text))
	for _, text := range append([]string{string(h.Hint), string(h.Verdict), string(h.Project)}, h.Criteria...) {
		t.add(text)
	}
	return tx.EachEvent(store.EventFilter{Ref: h.Ref(), Kind: audit.Call}, func(call *audit.Event) error {
		for name, value := range argsOf(call).ForEach {
			switch {
			case t.isOtherFiling(call):
			case slices.Contains(writtenArgs, name.Str):
				t.addOwn(value.String())
			case name.Str == "labels", name.Str == "project":
				t.add(value.String())
			}
		}
		return nil
	})
}

// writtenArgs are the arguments whose earlier values survive only in a handoff's calls.
var writtenArgs = []string{"notes", "replace_notes", "evidence", "deliverable"}

func (t *traces) add(text string) {
	t.texts = append(t.texts, normalize(text))
	t.passages.add(text)
}

func (t *traces) addOwn(text string) {
	t.add(text)
	t.ownTexts = append(t.ownTexts, normalize(text))
	t.ownWords.add(text)
}

// isOtherFiling reports whether e is a call to file another need. One that was questioned is logged under the closest.
func (t *traces) isOtherFiling(e *audit.Event) bool {
	summary := argsOf(e).Get("gap_summary")
	return e.Kind == audit.Call && summary.Exists() && (t.summary == "" || normalize(summary.Str) != t.summary)
}

// sort decides about an event that is not the need's own. An exact copy goes, and a near copy is offered.
// If another handoff stores what the event says, erasing the event would not remove it, so that handoff is named.
func (t *traces) sort(e *audit.Event) {
	ref := string(e.Ref)
	if e.Erased() || isNeededToVerify(e) || slices.Contains(t.twinRefs, ref) {
		return
	}
	detail := gjson.ParseBytes(e.Detail)
	args := detail.Get("args")
	isStored := ref != "" && (e.Kind != audit.Call || e.Outcome == "ok" && !args.Get("dry_run").Bool())
	isOtherNeeds := t.isOtherFiling(e) || ref != "" && !args.Get("gap_summary").Exists()
	shared := &t.passages
	if isOtherNeeds {
		shared = &t.ownWords
	}
	switch {
	case isStored:
		if !slices.Contains(t.nearCopyRefs, ref) && t.ownWords.copyIn(detail) != "" {
			t.nearCopyRefs = append(t.nearCopyRefs, ref)
		}
	case t.quotes(args, t.ownTexts), !isOtherNeeds && t.isRevealedBy(args):
		t.seqs = append(t.seqs, e.Seq)
	default:
		if text := shared.copyIn(detail); text != "" {
			excerpt := rawjson.Cut(text, excerptLength)
			t.nearCopies = append(t.nearCopies, NearCopy{Seq: e.Seq, Action: e.Action, Outcome: e.Outcome, Excerpt: excerpt})
		}
	}
}

// quotes reports whether any argument holds the whole of one of the texts that is long enough to be somebody's own.
func (t *traces) quotes(args gjson.Result, texts []string) bool {
	for _, s := range longStrings(args) {
		quoting := normalize(s.text)
		for _, text := range texts {
			distinctive := text != "" && text == t.summary || utf8.RuneCountInString(text) >= distinctiveLength
			if distinctive && strings.Contains(quoting, text) {
				return true
			}
		}
	}
	return false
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

// isRevealedBy reports whether any argument quotes the need, or would find it, as a search or a filter does.
func (t *traces) isRevealedBy(args gjson.Result) bool {
	for name, value := range args.ForEach {
		if value.Type == gjson.String && audit.IsText(name.Str) && t.hasWords(value.Str) {
			return true
		}
	}
	isProject := config.MatchProject(args.Get("project").Str)
	return t.quotes(args, t.texts) ||
		slices.ContainsFunc(t.handoffs, func(h handoff.Handoff) bool { return isProject(h.Project) })
}

// hasWords reports whether each word of a query starts a word of the need, or is one with another ending.
func (t *traces) hasWords(query string) bool {
	words := strings.Fields(normalize(query))
	isLacking := func(word string) bool {
		return !slices.ContainsFunc(t.texts, func(text string) bool {
			return strings.Contains(" "+text, " "+word) || handoff.Analyse(text).Score(handoff.Analyse(word)) > 0
		})
	}
	return len(words) > 0 && !slices.ContainsFunc(words, isLacking)
}

// argsOf returns a call's arguments, which can have any shape that the caller gave them.
func argsOf(call *audit.Event) gjson.Result { return gjson.GetBytes(call.Detail, "args") }

// normalize returns text's words without case, accents or punctuation.
func normalize(text string) string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }
	words := strings.FieldsFunc(handoff.Fold(text), isSeparator)
	return strings.Join(words, " ")
}

const (
	runLength     = 8 // characters
	excerptLength = 80
)

// A NearCopy is an event that shares much of an erased text.
type NearCopy struct {
	Seq     int64     `json:"seq"`
	Action  null.Text `json:"action"`
	Outcome null.Text `json:"outcome"`
	Excerpt string    `json:"excerpt" desc:"The start of the text that it shares"`
}

// SeqsOf returns the seqs of the events.
func SeqsOf(copies []NearCopy) []int64 {
	seqs := make([]int64, len(copies))
	for i, c := range copies {
		seqs[i] = c.Seq
	}
	return seqs
}

// passages finds copies of some texts that were edited, cut or added to. It compares runs of characters
// and not words, so that a text which is only on the same subject is no copy, in any script.
type passages struct {
	texts []string
	sizes []int            // how many different runs each text has
	byRun map[string][]int // the indexes of the texts that have a run
}

func (p *passages) add(text string) {
	runs := runsOf(text)
	if len(runs) == 0 || slices.Contains(p.texts, text) {
		return
	}
	if p.byRun == nil {
		p.byRun = map[string][]int{}
	}
	for run := range runs {
		p.byRun[run] = append(p.byRun[run], len(p.texts))
	}
	p.texts = append(p.texts, text)
	p.sizes = append(p.sizes, len(runs))
}

// copyIn returns the first string in doc that is a near copy of one of the texts, or "".
// Of two near copies, the shorter has at least half of its runs in the longer.
func (p *passages) copyIn(doc gjson.Result) string {
	for _, text := range prose(doc) {
		runs := runsOf(text)
		shared := map[int]int{}
		for run := range runs {
			for _, i := range p.byRun[run] {
				shared[i]++
			}
		}
		for i, count := range shared {
			if 2*count >= min(len(runs), p.sizes[i]) {
				return text
			}
		}
	}
	return ""
}

// runsOf returns the runs of a text, or none if it is too short to be anybody's own.
func runsOf(text string) map[string]bool {
	letters := []rune(normalize(text))
	if len(letters) < distinctiveLength {
		return nil
	}
	runs := make(map[string]bool, len(letters))
	for end := runLength; end <= len(letters); end++ {
		runs[string(letters[end-runLength:end])] = true
	}
	return runs
}

// prose returns the long texts among the values in doc, but for paths, which unrelated events have in common.
func prose(doc gjson.Result) []string {
	var texts []string
	for _, s := range longStrings(doc) {
		if s.member != "" && audit.IsText(s.member) && s.member != "project" {
			texts = append(texts, s.text)
		}
	}
	return texts
}

type jsonString struct {
	member string // the member whose value holds the text, or "" if the text is a member's name
	text   string
}

// longStrings returns the strings, at any depth of doc, that are long enough to be somebody's own.
func longStrings(doc gjson.Result) []jsonString {
	var found []jsonString
	rawjson.Rewrite(nil, "", doc, func(member, text string) string {
		if len(text) >= distinctiveLength {
			found = append(found, jsonString{member: member, text: text})
		}
		return text
	})
	return found
}
