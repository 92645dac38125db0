package logbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/ledger"
	"handoffd/internal/null"
	"handoffd/store"
)

// EraseInput is the input of erase.
type EraseInput struct {
	ID  string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID"`
	Seq int64  `json:"seq,omitempty" range:"1,2147483647" desc:"Erase this one event's detail instead"`

	NearCopies bool `json:"near_copies,omitempty" desc:"Also erase the other events that share much of the text"`
	DryRun     bool `json:"dry_run,omitempty" desc:"Only list what else shares the text"`
}

// Check implements action.Checker.
func (in *EraseInput) Check(*action.Env) []errcode.Problem {
	if (in.ID == "") == (in.Seq == 0) {
		return []errcode.Problem{{Field: "handoff_id", Message: "or seq must be given, and not both"}}
	}
	return action.CheckID("handoff_id", &in.ID)
}

// EraseText is the capability erase.
var EraseText = action.Admin(action.Capability{
	Name:    "erase",
	Title:   "Erase a need's text for good",
	Command: "erase",
	Purpose: "Remove a need's text, notes, deliverable, messages, evidence and verdict from the database and its log, " +
		"or one other event's detail. The log still verifies, and the handoff is still watched.",
	Scope: action.PersonOnly,
	Effects: action.Effects{
		Changes:  true,
		Undo:     "Not possible.",
		Replaces: true,
		Outside:  "None: ConnexAgents, backups and exports keep their copies.",
	},
}, runErase)

func runErase(c *action.Job, by ledger.Author, in *EraseInput) (Erasure, error) {
	e := &eraser{EraseInput: *in, Author: by}
	if in.ID != "" {
		err := c.Store.Read(func(tx *store.Tx) error {
			_, err := c.Find(tx, in.ID)
			return err
		})
		if err != nil {
			return Erasure{}, err
		}
		e.ID = c.Ref
	}
	return e.run(c.Store, func(erase func(*store.Tx) error) error {
		_, err := action.Finish(c, func(tx *store.Tx, _ ledger.Author) (bool, error) { return true, erase(tx) })
		return err
	})
}

// erasedPerEvent bounds an erased event's list, which a trigger reads for each detail replaced.
const erasedPerEvent = 256

// Erasure is the result of Erase.
type Erasure struct {
	Refs    []string `json:"refs" desc:"The handoff, and any attempts at the same need that were never filed"`
	Events  int      `json:"events" desc:"How many details this call erased"`
	Remains []string `json:"remains" desc:"Other handoffs with much of the same summary or notes, which keep them"`

	NearCopies []NearCopy `json:"near_copies" desc:"Other events that share much of the text, and keep it"`
	OldFiles   []string   `json:"old_files,omitempty" desc:"Folders that restore kept, which may still hold the text"`
}

// erasedDetail is the detail of an erased event.
type erasedDetail struct {
	Seqs              []int64 `json:"seqs"`
	handoff.Statement         // what the erased details said that is not text
}

// isReplayed reports whether e says anything about a handoff's row.
func isReplayed(e *audit.Event) bool {
	var replay handoff.Replay
	replay.Apply(e)
	return e.Ref != "" && replay.Last != 0
}

// An eraser is one erasure under way, of either a handoff, named by its ref, or an event.
type eraser struct {
	EraseInput
	Author ledger.Author
	traces traces
	result Erasure
}

// run removes a text from the tables, the log, the search index and the file's free space. Each detail that
// it erases keeps its digest, so the chain holds. write runs the erasure's one transaction.
func (e *eraser) run(db *store.Store, write func(func(*store.Tx) error) error) (Erasure, error) {
	oldFiles, err := db.ReplacedFolders()
	e.result = Erasure{Refs: []string{}, OldFiles: oldFiles}
	// The long search runs without the write lock. With the lock, only the newer events are searched.
	if err := cmp.Or(err, db.Read(e.findTraces)); err != nil || e.DryRun {
		return e.result, err
	}
	writeErr := write(e.erase)
	if !store.Committed(writeErr) {
		return Erasure{}, writeErr
	}
	if err := db.Scrub(); err != nil {
		// A second run has no text to find near copies by, so they are named now.
		hint := "Close any sqlite3 shell that is in a transaction, check that the disk has room, " +
			"and run the same erase again."
		if len(e.result.NearCopies) > 0 {
			hint += fmt.Sprintf(" Much of the text is also in the events %v.", SeqsOf(e.result.NearCopies))
		}
		return e.result, errcode.New(errcode.StorageUnavailable, hint,
			"the text no longer shows, but its bytes are still in %s or its WAL, because %s", db.Path(), err)
	}
	return e.result, writeErr
}

func (e *eraser) findTraces(tx *store.Tx) (err error) {
	if e.Seq == 0 {
		err = e.traces.findOfHandoff(tx, e.ID)
	} else {
		err = e.traces.findOfEvent(tx, e.Seq)
	}
	e.result.Remains = append([]string{}, e.traces.otherHolders()...)
	e.result.NearCopies = append([]NearCopy{}, e.traces.nearCopies...)
	return err
}

// erasableEvent returns the event with that seq, if it may be erased by itself.
func erasableEvent(tx *store.Tx, seq int64) (*audit.Event, error) {
	event, err := tx.Event(seq)
	switch {
	case err != nil:
		return nil, err
	case event == nil:
		const hint = "`handoffd audit list` shows each event's seq."
		return nil, errcode.New(errcode.NotFound, hint, "there is no event with seq %d", seq)
	case event.Erased():
		return event, nil
	case isNeededToVerify(event):
		problem := fmt.Sprintf("has the kind %s, which holds no text and which verifying needs", event.Kind)
		return nil, errcode.InvalidField("seq", problem)
	case isReplayed(event):
		problem := fmt.Sprintf("is part of the record of %s; erase %[1]s instead", event.Ref)
		return nil, errcode.InvalidField("seq", problem)
	}
	return event, nil
}

func isNeededToVerify(e *audit.Event) bool {
	return e.Kind == audit.Erased || e.Kind == audit.BackupMarked
}

func (e *eraser) erase(tx *store.Tx) error {
	if err := e.findTraces(tx); err != nil {
		return err
	}
	seqs := slices.Clone(e.traces.seqs)
	if e.NearCopies {
		seqs = append(seqs, SeqsOf(e.traces.nearCopies)...)
		e.result.NearCopies = []NearCopy{}
	}
	seqs, err := withoutErased(tx, seqs)
	if err != nil {
		return err
	}
	if err := e.eraseApprovals(tx, ""); err != nil {
		return err
	}
	if e.Seq != 0 {
		return e.eraseDetails(tx, e.Author, seqs, handoff.Statement{})
	}
	for _, h := range e.traces.handoffs {
		if err := e.eraseHandoff(tx, h.Ref(), seqs); err != nil {
			return err
		}
		e.result.Refs = append(e.result.Refs, h.Ref())
		seqs = nil // they went with the first handoff
	}
	return tx.PurgeIndex()
}

// withoutErased drops the events that another process has erased since they were found.
func withoutErased(tx *store.Tx, seqs []int64) ([]int64, error) {
	var left []int64
	for _, seq := range slices.Compact(slices.Sorted(slices.Values(seqs))) {
		event, err := tx.Event(seq)
		if err != nil {
			return nil, err
		}
		if event != nil && !event.Erased() {
			left = append(left, seq)
		}
	}
	return left, nil
}

// eraseDetails announces and erases the details of events.
func (e *eraser) eraseDetails(tx *store.Tx, author ledger.Author, seqs []int64, restated handoff.Statement) error {
	for chunk := range slices.Chunk(seqs, erasedPerEvent) {
		if err := author.Emit(tx, audit.Erased, erasedDetail{Seqs: chunk, Statement: restated}); err != nil {
			return err
		}
		for _, seq := range chunk {
			if err := eraseDetail(tx, seq); err != nil {
				return err
			}
		}
		e.result.Events += len(chunk)
	}
	return nil
}

// eraseDetail erases one event's detail. A denial's reason goes with the call that gave it.
func eraseDetail(tx *store.Tx, seq int64) error {
	event, err := tx.Event(seq)
	if err != nil {
		return err
	}
	if event != nil && event.Kind == audit.Call && event.Action == "deny" {
		id := argsOf(event).Get("approval_id").Str
		if err := tx.EraseDenialReason(strings.ToLower(strings.TrimSpace(id))); err != nil {
			return err
		}
	}
	return tx.EraseDetail(seq)
}

// eraseApprovals voids the approvals about ref, and removes their arguments.
// With no ref, it takes those about no handoff that quote the text.
func (e *eraser) eraseApprovals(tx *store.Tx, ref string) error {
	approvals, err := tx.ApprovalsAbout(ref)
	if err != nil {
		return err
	}
	for _, approval := range approvals {
		if ref == "" && !e.isQuotedBy(&approval) {
			continue
		}
		if err := e.Author.Void(tx, &approval); err != nil {
			return err
		}
		if err := tx.EraseArgs(approval.ID); err != nil {
			return err
		}
	}
	return nil
}

func (e *eraser) isQuotedBy(approval *handoff.Approval) bool {
	args := gjson.Parse(approval.Args)
	return e.traces.isRevealedBy(args) || e.NearCopies && e.traces.passages.copyIn(args) != ""
}

// eraseHandoff erases one handoff's text, and the details of seqs with those of its own events.
func (e *eraser) eraseHandoff(tx *store.Tx, ref string, seqs []int64) error {
	if err := e.eraseApprovals(tx, ref); err != nil {
		return err
	}
	h, err := tx.Handoff(handoff.ParseRef(ref))
	if err != nil {
		return err
	}
	err = tx.EachEvent(store.EventFilter{Ref: ref}, func(event *audit.Event) error {
		if mayHoldText(event, h) && !e.traces.isOtherFiling(event) {
			seqs = append(seqs, event.Seq)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if h.ErasedAt != "" && len(seqs) == 0 {
		return nil
	}
	// What is stated again comes from the events and not from the row, so that erasing cannot make a changed row good.
	kept, err := tx.Replay(ref)
	if err != nil {
		return err
	}
	kept.Allow(h)
	kept.EraseText()
	for i := range kept.Checks {
		kept.Checks[i].Evidence = ""
	}
	if err := e.eraseRow(tx, h); err != nil {
		return err
	}
	slices.Sort(seqs)
	author := e.Author.About(h)
	if len(seqs) == 0 { // the row's change still needs its event
		return author.Emit(tx, audit.Erased, erasedDetail{Seqs: []int64{}, Statement: kept.Stated(kept.Checks)})
	}
	return e.eraseDetails(tx, author, seqs, kept.Stated(kept.Checks))
}

func (e *eraser) eraseRow(tx *store.Tx, h *handoff.Handoff) error {
	err := e.Author.Edit(tx, h, func(now null.Time) []handoff.Change {
		h.EraseText()
		if h.ErasedAt == "" {
			h.ErasedAt = now
		}
		return nil
	})
	if err != nil {
		return err
	}
	return tx.EraseLocal(h)
}

// mayHoldText reports whether one of h's events must be erased with it. Any kind not known to be free of text must.
func mayHoldText(e *audit.Event, h *handoff.Handoff) bool {
	if e.Erased() || string(e.Detail) == "{}" {
		return false
	}
	switch e.Kind {
	case audit.Call:
		return !onlyNames(e, h.Ref()) && !onlyNames(e, string(h.ID))
	case audit.NeedFiled, audit.NeedLinked, audit.NeedTracked,
		audit.Routed, audit.Accepted, audit.Delivered, audit.Concluded, audit.StatusChanged, audit.RecordChanged:
		delta := detailOf[handoff.Delta](e)
		_, setsVerdict := delta.Set["verdict"]
		_, replacesVerdict := delta.Was["verdict"]
		return setsVerdict || replacesVerdict
	case audit.DeadlineNear, audit.DeadlineExpired, audit.DeadlineMet, audit.WatcherGap, audit.Updated, audit.Erased,
		audit.ApprovalRequested, audit.ApprovalGranted, audit.ApprovalDeclined, audit.ApprovalDenied,
		audit.ApprovalUsed, audit.ApprovalVoided, audit.ApprovalExpired, audit.Settled, audit.Unsettled:
		return false
	}
	return true
}

// onlyNames reports whether a call had no argument but that id.
func onlyNames(call *audit.Event, id string) bool {
	return string(call.Detail) == `{"args":{"handoff_id":"`+id+`"}}`
}
