package audit

// A Kind says what an event records.
type Kind string

// The kinds of event.
const (
	Call Kind = "call"

	NeedDrafted     Kind = "need_drafted"
	NeedSending     Kind = "need_sending"
	NeedFiled       Kind = "need_filed"
	NeedNotSent     Kind = "need_not_sent"
	NeedRejected    Kind = "need_rejected"
	NeedUnconfirmed Kind = "need_unconfirmed"
	NeedLinked      Kind = "need_linked"
	NeedTracked     Kind = "need_tracked"

	Routed        Kind = "routed"
	Accepted      Kind = "accepted"
	Delivered     Kind = "delivered"
	Concluded     Kind = "concluded"
	StatusChanged Kind = "status_changed"
	RecordChanged Kind = "record_changed"

	RecordRepeated Kind = "record_repeated" // values that were announced before

	SlotFree      Kind = "slot_free"
	VerdictDue    Kind = "verdict_due"
	WithdrawalDue Kind = "withdrawal_due"

	DeadlineNear    Kind = "deadline_near"
	DeadlineExpired Kind = "deadline_expired"
	DeadlineMet     Kind = "deadline_met"

	PollFailing   Kind = "poll_failing"
	PollRecovered Kind = "poll_recovered"
	WatcherGap    Kind = "watcher_gap"

	ApprovalRequested Kind = "approval_requested"
	ApprovalGranted   Kind = "approval_granted"
	ApprovalDeclined  Kind = "approval_declined"
	ApprovalDenied    Kind = "approval_denied"
	ApprovalUsed      Kind = "approval_used"
	ApprovalVoided    Kind = "approval_voided"

	Updated          Kind = "updated"
	Acknowledged     Kind = "acknowledged"
	Archived         Kind = "archived"
	Restored         Kind = "restored"
	CheckRecorded    Kind = "check_recorded"
	ProposalsChanged Kind = "proposals_changed"

	KeyRefused     Kind = "key_refused"
	KeyAccepted    Kind = "key_accepted"
	KeyJoined      Kind = "key_joined"
	AccountsMerged Kind = "accounts_merged"

	Erased       Kind = "erased"
	Verified     Kind = "verified"
	Exported     Kind = "exported"
	BackupMarked Kind = "backup_marked" // only ever written into the copy
	LogRenamed   Kind = "log_renamed"

	DatabaseRestored Kind = "database_restored"
)

// Kinds lists them all.
var Kinds = []Kind{
	Call, NeedDrafted, NeedSending, NeedFiled, NeedNotSent, NeedRejected, NeedUnconfirmed, NeedLinked, NeedTracked,
	Routed, Accepted, Delivered, Concluded, StatusChanged, RecordChanged, RecordRepeated, SlotFree, VerdictDue,
	WithdrawalDue, DeadlineNear, DeadlineExpired, DeadlineMet, PollFailing, PollRecovered, WatcherGap,
	ApprovalRequested, ApprovalGranted, ApprovalDeclined, ApprovalDenied, ApprovalUsed, ApprovalVoided, Updated,
	Acknowledged, Archived, Restored, CheckRecorded, ProposalsChanged, KeyRefused, KeyAccepted, KeyJoined,
	AccountsMerged, Erased, Verified, Exported, BackupMarked, LogRenamed, DatabaseRestored,
}

// News reports whether events of this kind make a handoff unread, wake
// waiters and run on_event.
func (k Kind) News() bool {
	switch k {
	case Routed, Accepted, Delivered, Concluded, StatusChanged, RecordChanged,
		DeadlineNear, DeadlineExpired, DeadlineMet, NeedUnconfirmed, ApprovalRequested, KeyRefused, SlotFree:
		return true
	}
	return false
}

// Announced reports whether events of this kind reach on_event and the desktop. Besides news, those are
// the ones that give a person the turn. They follow from the agent's own act, so they are no news to it.
func (k Kind) Announced() bool { return k.News() || k == VerdictDue || k == WithdrawalDue }
