package action

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// erasedPerEvent bounds an erased event's list, which a trigger reads for each detail replaced.
const erasedPerEvent = 256

// EraseInput is the input of erase.
type EraseInput struct {
	ID  string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID"`
	Seq int    `json:"seq,omitempty" range:"1,2147483647" desc:"Erase this one event's detail instead"`

	NearCopies bool `json:"near_copies,omitempty" desc:"Also erase the other events that share much of the text"`
	DryRun     bool `json:"dry_run,omitempty" desc:"Only list what else shares the text"`
}

func (in *EraseInput) check(*call) []errcode.Problem {
	if (in.ID == "") == (in.Seq == 0) {
		return []errcode.Problem{{Field: "handoff_id", Message: "or seq must be given, and not both"}}
	}
	return checkID("handoff_id", &in.ID)
}

// Erasure is the result of erase.
type Erasure struct {
	Refs    []string `json:"refs" desc:"The handoff, and any attempts at the same need that were never filed"`
	Events  int      `json:"events" desc:"How many details this call erased"`
	Remains []string `json:"remains" desc:"Other handoffs with much of the same summary or notes, which keep them"`

	NearCopies []NearCopy `json:"near_copies" desc:"Other events that share much of the text, and keep it"`
}

type erasedDetail struct {
	Seqs []int64        `json:"seqs"`
	Set  handoff.Values `json:"set,omitempty"` // what the erased details said that is not text
}

func erase() *Capability {
	effects := changesLocally("Not possible.")
	effects.Replaces, effects.Outside = true, "None: ConnexAgents, backups and exports keep their copies."
	return define(Capability{
		Name: "erase", Title: "Erase a need's text for good", Command: "erase",
		Purpose: "Remove a need's text, notes, checks and verdict from the database and its log, or one other event's detail. " +
			"The log still verifies, and the handoff is still watched.",
		Risk: handoff.Forbidden, Scope: PersonOnly, Effects: effects, Errors: []errcode.Code{errcode.NotFound},
	}, func(c *call, in *EraseInput) (Erasure, error) {
		e := &eraser{call: c, in: in, Erasure: Erasure{Refs: []string{}, Remains: []string{}, NearCopies: []NearCopy{}}}
		err := e.run()
		return e.Erasure, err
	})
}

// An eraser is one erasure under way.
type eraser struct {
	*call
	Erasure
	in     *EraseInput
	traces traces
}

// run searches the log for the text before it takes the write lock, and then only what is new.
func (e *eraser) run() error {
	if err := e.store.Read(e.gather); err != nil {
		return err
	}
	if e.in.DryRun {
		e.Remains = append(e.Remains, e.traces.sharing()...)
		e.NearCopies = append(e.NearCopies, e.traces.nearCopies...)
		return nil
	}
	err := e.commit(e.erase)
	if !store.Committed(err) {
		return err
	}
	scrubErr := e.store.Scrub()
	if scrubErr == nil {
		return err
	}
	hint := "Close that program, such as a sqlite3 shell in a transaction."
	if !errors.Is(scrubErr, store.ErrInUse) {
		hint = e.asError(scrubErr).Hint
	}
	return errcode.New(errcode.StorageUnavailable, hint+" Then run the same erase again."+e.nearCopiesHint(),
		"the text no longer shows, but its bytes are still in %s or its WAL, because %s", e.store.Path(), scrubErr)
}

// nearCopiesHint names the near copies that are left, which a second run has no text to find by.
func (e *eraser) nearCopiesHint() string {
	if len(e.NearCopies) == 0 {
		return ""
	}
	return fmt.Sprintf(" Much of the text is also in the events %v.", seqsOf(e.NearCopies))
}

func (e *eraser) gather(tx *store.Tx) error {
	if e.in.Seq == 0 {
		return e.traces.gather(e.call, tx, e.in.ID)
	}
	event, err := erasableEvent(tx, int64(e.in.Seq))
	if err != nil {
		return err
	}
	return e.traces.gatherEvent(tx, event)
}

func (e *eraser) erase(tx *store.Tx) error {
	if err := e.gather(tx); err != nil {
		return err
	}
	t := &e.traces
	e.Remains = append(e.Remains, t.sharing()...)
	seqs := slices.Clone(t.seqs)
	if e.in.NearCopies {
		seqs = append(seqs, seqsOf(t.nearCopies)...)
	} else {
		e.NearCopies = append(e.NearCopies, t.nearCopies...)
	}
	seqs, err := unerased(tx, seqs)
	if err != nil {
		return err
	}
	if err := e.approvals(tx, "", e.quotesText); err != nil {
		return err
	}
	if e.in.Seq != 0 {
		if len(seqs) == 0 {
			return nil
		}
		return e.details(tx, e.author(), seqs, nil)
	}
	for _, h := range t.handoffs {
		if err := e.handoff(tx, h.Num, seqs); err != nil {
			return err
		}
		e.Refs = append(e.Refs, h.Ref())
		seqs = nil // they went with the first
	}
	return tx.PurgeIndex()
}

// quotesText reports whether an approval about no handoff must lose its arguments.
func (e *eraser) quotesText(a *handoff.Approval) bool {
	args := gjson.Parse(a.Args)
	return e.traces.shownIn(a.Action, args) || e.in.NearCopies && e.traces.passages.copyIn(args) != ""
}

// erasableEvent returns the event with that seq, if it may be erased by itself.
func erasableEvent(tx *store.Tx, seq int64) (*audit.Event, error) {
	event, err := tx.Event(seq)
	if err != nil {
		return nil, err
	}
	if event == nil {
		return nil, errcode.New(errcode.NotFound, "`handoffd audit list` shows each event's seq.", "there is no event with seq %d", seq)
	}
	var problem string
	switch {
	case event.Erased():
		return event, nil
	case event.Kind == audit.Erased || event.Kind == audit.BackupMarked:
		problem = fmt.Sprintf("has the kind %s, which holds no text and which verifying needs", event.Kind)
	case event.Ref != "" && new(replay).apply(event):
		problem = fmt.Sprintf("is part of the record of %s; erase %[1]s instead", event.Ref)
	default:
		return event, nil
	}
	return nil, errcode.InvalidField("seq", problem)
}

// details announces and erases events' details. It announces at least once.
func (e *eraser) details(tx *store.Tx, by ledger.Author, seqs []int64, set handoff.Values) error {
	for first := true; first || len(seqs) > 0; first = false {
		chunk := append([]int64{}, seqs[:min(len(seqs), erasedPerEvent)]...)
		if err := by.Emit(tx, audit.Erased, erasedDetail{chunk, set}); err != nil {
			return err
		}
		for _, seq := range chunk {
			if err := tx.EraseDetail(seq); err != nil {
				return err
			}
		}
		e.Events, seqs, set = e.Events+len(chunk), seqs[len(chunk):], nil
	}
	return nil
}

func (e *eraser) approvals(tx *store.Tx, ref string, chosen func(*handoff.Approval) bool) error {
	all, err := tx.ApprovalsAbout(ref)
	for _, a := range all {
		if chosen(&a) {
			err = errors.Join(err, e.author().Void(tx, &a), tx.EraseArgs(a.ID))
		}
	}
	return err
}

// handoff erases one handoff's text, and the details of seqs with its own.
func (e *eraser) handoff(tx *store.Tx, num int64, seqs []int64) error {
	ref := handoff.FormatRef(num)
	if err := e.approvals(tx, ref, func(*handoff.Approval) bool { return true }); err != nil {
		return err
	}
	h, err := tx.Handoff(num)
	if err != nil {
		return err
	}
	err = tx.EachEvent(store.EventFilter{Ref: ref}, func(event *audit.Event) error {
		if mayHoldText(event, h) {
			seqs = append(seqs, event.Seq)
		}
		return nil
	})
	if err != nil || h.ErasedAt != "" && len(seqs) == 0 {
		return err
	}
	r, err := replayOf(tx, ref)
	if err != nil {
		return err
	}
	err = e.author().Edit(tx, h, func(now null.Time) []handoff.Change {
		h.Need, h.Verdict, h.Project, h.NextStep = handoff.Need{Deadline: h.Deadline}, "", "", ""
		h.MaskedDigest = ""
		if h.ErasedAt == "" {
			h.ErasedAt = now
		}
		return nil
	})
	slices.Sort(seqs)
	return errors.Join(err, tx.EraseLocal(h), e.details(tx, e.author().About(h), seqs, r.survivors()))
}

// mayHoldText reports whether one of h's events must be erased with it. Any kind not known to be free of text must.
func mayHoldText(e *audit.Event, h *handoff.Handoff) bool {
	detail := gjson.ParseBytes(e.Detail)
	switch e.Kind {
	case audit.Call:
		if id := detail.Get("args.handoff_id").Str; (id == h.Ref() || id == string(h.ID)) && detail.Raw == `{"args":{"handoff_id":"`+id+`"}}` {
			return false
		}
	case audit.NeedFiled, audit.NeedLinked, audit.NeedTracked, audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded,
		audit.StatusChanged, audit.RecordChanged:
		return detail.Get("set.verdict").Exists() || detail.Get("was.verdict").Exists()
	case audit.DeadlineNear, audit.DeadlineExpired, audit.DeadlineMet, audit.WatcherGap, audit.Updated, audit.Erased,
		audit.ApprovalRequested, audit.ApprovalGranted, audit.ApprovalDeclined, audit.ApprovalDenied, audit.ApprovalUsed, audit.ApprovalVoided:
		return false
	}
	return !e.Erased() && detail.Raw != "{}"
}
