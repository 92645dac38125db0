package audit

// A Kind says what an event records.
type Kind string

// The kinds of event. The comments name the members of their details; a kind with no comment has none.
// A text that was shortened to fit ends in "…[cut]", and a read's result is never stored.
const (
	Call Kind = "call" // args; masked names those that held a secret

	NeedDrafted     Kind = "need_drafted"     // body, exactly as it is sent
	NeedSending     Kind = "need_sending"     // body, exactly as it is sent
	NeedFiled       Kind = "need_filed"       // as for a stage
	NeedNotSent     Kind = "need_not_sent"    // code, message, http_status
	NeedRejected    Kind = "need_rejected"    // code, message, http_status
	NeedUnconfirmed Kind = "need_unconfirmed" // code, message, http_status
	NeedLinked      Kind = "need_linked"      // as for a stage
	NeedTracked     Kind = "need_tracked"     // as for a stage

	// In a stage or a change to the record, set and was hold the new and old values by column of handoffs,
	// and service_at is the service's time for the stage.
	Routed        Kind = "routed"
	Accepted      Kind = "accepted"
	Delivered     Kind = "delivered"
	Concluded     Kind = "concluded"
	StatusChanged Kind = "status_changed"
	RecordChanged Kind = "record_changed"

	// RecordRepeated has set and was, for values that were announced before. From then on
	// the row may take those values again with no event.
	RecordRepeated Kind = "record_repeated"

	SlotFree       Kind = "slot_free"
	VerdictDue     Kind = "verdict_due"
	WithdrawalDue  Kind = "withdrawal_due"
	DeliverableDue Kind = "deliverable_due"
	DisputeDue     Kind = "dispute_due"
	ReplyOverdue   Kind = "reply_overdue"

	// Each of these has set.
	DeliverableAdded Kind = "deliverable_added"
	MessageSent      Kind = "message_sent" // purpose, and the text as it was sent
	Settled          Kind = "settled"
	Unsettled        Kind = "unsettled"

	DeadlineNear    Kind = "deadline_near"    // deadline, delivered_at
	DeadlineExpired Kind = "deadline_expired" // deadline, delivered_at
	DeadlineMet     Kind = "deadline_met"     // deadline, delivered_at

	PollFailing   Kind = "poll_failing" // code, message, http_status
	PollRecovered Kind = "poll_recovered"
	WatcherGap    Kind = "watcher_gap" // from, to

	// Each of these has approval_id, action and risk.
	ApprovalRequested Kind = "approval_requested"
	ApprovalGranted   Kind = "approval_granted"
	ApprovalDeclined  Kind = "approval_declined"
	ApprovalDenied    Kind = "approval_denied"
	ApprovalUsed      Kind = "approval_used"
	ApprovalVoided    Kind = "approval_voided"
	ApprovalExpired   Kind = "approval_expired"

	Updated          Kind = "updated" // fields; the values are in the call's args
	Acknowledged     Kind = "acknowledged"
	Archived         Kind = "archived"
	Restored         Kind = "restored"
	CheckRecorded    Kind = "check_recorded" // criterion, passed, evidence, actor, at
	ProposalsChanged Kind = "proposals_changed"

	KeyRefused     Kind = "key_refused" // code, message, http_status
	KeyAccepted    Kind = "key_accepted"
	KeyJoined      Kind = "key_joined"
	AccountsMerged Kind = "accounts_merged" // from, into

	Erased       Kind = "erased"        // seqs; for a handoff also set and checks, with what is no text
	CarriedOver  Kind = "carried_over"  // set and checks: a handoff as a damaged database had it
	Verified     Kind = "verified"      // what audit verify --json printed
	Exported     Kind = "exported"      // up_to, the last seq considered
	BackupMarked Kind = "backup_marked" // copied_up_to; only ever written into the copy
	LogRenamed   Kind = "log_renamed"   // what audit mirror --new-id changed

	DatabaseRestored Kind = "database_restored" // what restore carried over, and next_ref
)

// Kinds lists them all.
var Kinds = []Kind{
	Call, NeedDrafted, NeedSending, NeedFiled, NeedNotSent, NeedRejected, NeedUnconfirmed, NeedLinked, NeedTracked,
	Routed, Accepted, Delivered, Concluded, StatusChanged, RecordChanged, RecordRepeated, SlotFree, VerdictDue,
	WithdrawalDue, DeliverableDue, DisputeDue, ReplyOverdue, DeliverableAdded, MessageSent, Settled, Unsettled,
	DeadlineNear, DeadlineExpired, DeadlineMet, PollFailing, PollRecovered, WatcherGap,
	ApprovalRequested, ApprovalGranted, ApprovalDeclined, ApprovalDenied, ApprovalUsed, ApprovalVoided,
	ApprovalExpired, Updated,
	Acknowledged, Archived, Restored, CheckRecorded, ProposalsChanged, KeyRefused, KeyAccepted, KeyJoined,
	AccountsMerged, Erased, CarriedOver,
	Verified, Exported, BackupMarked, LogRenamed, DatabaseRestored,
}

// An Audience is those who should hear of an event.
type Audience int

// The audiences.
const (
	Agent   Audience = 1 << iota // it is news: its handoff is unread until that is acknowledged, and any wait ends
	Waiter                       // a wait that names its handoff ends
	Sleeper                      // an idle conversation is woken, if it is now the agent's turn
	Hook                         // on_event runs
	Desktop                      // the daemon shows a notification
	Writer                       // a message that was printed before it may be out of date
)

// audiences says who hears of each kind. What follows from an agent's own act is no news to it.
var audiences = map[Kind]Audience{
	NeedFiled:         Waiter,
	NeedLinked:        Waiter | Writer,
	NeedNotSent:       Waiter | Sleeper,
	NeedRejected:      Waiter | Sleeper,
	NeedUnconfirmed:   Agent | Hook | Desktop,
	Routed:            Agent | Hook,
	Accepted:          Agent | Hook,
	Delivered:         Agent | Sleeper | Hook | Desktop | Writer,
	Concluded:         Agent | Sleeper | Hook | Desktop | Writer,
	StatusChanged:     Agent | Hook | Writer,
	RecordChanged:     Agent | Hook | Writer,
	DeliverableAdded:  Agent | Sleeper | Hook | Writer,
	CheckRecorded:     Writer,
	SlotFree:          Agent | Sleeper | Hook | Desktop,
	VerdictDue:        Hook | Desktop | Writer,
	WithdrawalDue:     Hook | Desktop | Writer,
	DeliverableDue:    Hook | Desktop,
	DisputeDue:        Hook | Desktop,
	ReplyOverdue:      Agent | Hook | Desktop,
	MessageSent:       Waiter | Hook,
	Settled:           Waiter | Hook,
	Unsettled:         Waiter | Hook,
	DeadlineNear:      Agent | Hook,
	DeadlineExpired:   Agent | Hook | Desktop,
	DeadlineMet:       Agent | Hook,
	ApprovalRequested: Agent | Hook | Desktop,
	ApprovalDenied:    Agent | Sleeper,
	ApprovalUsed:      Agent | Sleeper,
	ApprovalVoided:    Agent | Sleeper,
	ApprovalExpired:   Agent | Sleeper,
	Archived:          Waiter,
	Restored:          Waiter,
	KeyRefused:        Agent | Hook,
}

// Reaches reports whether any of the audience should hear of events of this kind.
func (k Kind) Reaches(audience Audience) bool { return audiences[k]&audience != 0 }
