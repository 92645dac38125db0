package audit

// An Audience is those who should hear of an event.
type Audience int

// The audiences.
const (
	Agent   Audience = 1 << iota // it is news: its handoff is unread until that is acknowledged, and any wait ends
	Waiter                       // a wait that names its handoff ends
	Sleeper                      // an idle conversation is woken, if it is now the agent's turn
	Hook                         // on_event runs
	Desktop                      // the daemon shows a notification
)

// audiences says who hears of each kind. What follows from an agent's own act is no news to it.
var audiences = map[Kind]Audience{
	NeedFiled:         Waiter,
	NeedLinked:        Waiter,
	NeedNotSent:       Waiter | Sleeper,
	NeedRejected:      Waiter | Sleeper,
	NeedUnconfirmed:   Agent | Hook | Desktop,
	Routed:            Agent | Hook,
	Accepted:          Agent | Hook,
	Delivered:         Agent | Sleeper | Hook | Desktop,
	Concluded:         Agent | Sleeper | Hook | Desktop,
	StatusChanged:     Agent | Hook,
	RecordChanged:     Agent | Hook,
	SlotFree:          Agent | Sleeper | Hook | Desktop,
	VerdictDue:        Hook | Desktop,
	WithdrawalDue:     Hook | Desktop,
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
