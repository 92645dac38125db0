package account

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// PresenceLife is for how long a watcher is believed to be there after it last said so.
const PresenceLife = 40 * time.Second

// A Cause is why news of an account may pass unseen.
type Cause string

// The causes.
const (
	Healthy      Cause = "none"
	KeyIsRefused Cause = "key_refused"
	NoKey        Cause = "no_key"
	PollsFail    Cause = "polls_failing"
	NoDaemon     Cause = "no_daemon"
)

var worstFirst = []Cause{KeyIsRefused, NoKey, PollsFail, NoDaemon, Healthy}

// Health says whether anything will notice what happens next, and if not, why.
type Health struct {
	Watching   bool      `json:"watching" desc:"Some process is polling the service now"`
	Daemon     bool      `json:"daemon" desc:"A daemon is polling, so that goes on once the host closes"`
	KeyRefused bool      `json:"key_refused"`
	Cause      Cause     `json:"cause" enum:"none key_refused no_key polls_failing no_daemon"`
	Account    string    `json:"account,omitempty" desc:"The name, or else the id, of the account with that cause"`
	Since      null.Time `json:"since,omitempty" desc:"When the trouble began, or else the last poll that worked"`
	Message    string    `json:"message" desc:"How things are, and what a person can do about it"`

	// The two parts of Message:
	Finding string `json:"-"`
	Fix     string `json:"-"`
}

// Blind reports whether news may be passing unseen at this moment.
func (h Health) Blind() bool { return !h.Watching || h.Cause == KeyIsRefused || h.Cause == PollsFail }

// Info is an account and who looks after it.
type Info struct {
	store.Account
	Attention  int    `json:"needing_attention"`
	HasKey     bool   `json:"has_key" desc:"This process can find a key for the account"`
	KeyRefused bool   `json:"key_refused" desc:"The service refuses every such key"`
	Watched    bool   `json:"watched" desc:"Some process is polling for the account"`
	Daemon     bool   `json:"daemon" desc:"A daemon is polling for the account"`
	Health     Health `json:"health"`

	daemonRuns bool // for whichever accounts
	keyInFile  bool
	lastPolled null.Time // with success, or else the last filing
	lastWorked null.Time // the last poll with success, or else the first filing
	failing    bool      // every handoff that has been polled
}

// Describe says whether the account with that id, or each if it is empty, is watched and well.
// Tools, commands and screens all go by it.
func (k *Keys) Describe(tx *store.Tx, id string, now null.Time) ([]Info, error) {
	accounts, err := tx.Accounts(id)
	infos := make([]Info, len(accounts))
	for i, a := range accounts {
		info := &infos[i]
		info.Account = a
		if err := errors.Join(k.readKeys(tx, info, now), info.readPolls(tx, now), info.diagnose(tx)); err != nil {
			return nil, err
		}
	}
	return infos, err
}

// readKeys finds who has a key for the account: this process, and the watchers.
func (k *Keys) readKeys(tx *store.Tx, a *Info, now null.Time) error {
	ring := k.Ring()
	accepted := false
	for _, id := range ring.All {
		key, err := tx.Key(id.Fingerprint())
		if err != nil {
			return err
		}
		if id.Err != nil || key.Account != a.ID {
			continue
		}
		a.HasKey = true
		a.keyInFile = a.keyInFile || id.Name != ""
		if key.PausedUntil == "" {
			accepted = true
			a.Watched = a.Watched || slices.Contains(k.Watched(), id) // which this process may not have stored yet
		}
	}
	a.KeyRefused = a.HasKey && !accepted

	watchers, err := tx.Watchers(now.Add(-PresenceLife))
	for _, w := range watchers {
		a.daemonRuns = a.daemonRuns || w.Daemon
		a.Watched = a.Watched || w.Account == a.ID
		a.Daemon = a.Daemon || w.Account == a.ID && w.Daemon
	}
	return err
}

// HasDaemon reports whether a daemon watches the account.
func HasDaemon(tx *store.Tx, account string, now null.Time) (bool, error) {
	watchers, err := tx.Watchers(now.Add(-PresenceLife))
	return slices.Contains(watchers, store.Watcher{Account: account, Daemon: true}), err
}

func (a *Info) readPolls(tx *store.Tx, now null.Time) error {
	live, err := tx.Live(a.ID, now)
	works := false
	for _, h := range live {
		standing, err := tx.Standing(&h, now)
		if err != nil {
			return err
		}
		if standing.Attention != handoff.NoAttention {
			a.Attention++
		}
		if h.PollAt != "" && h.State.Open() {
			a.lastPolled = max(a.lastPolled, cmp.Or(h.CheckedAt, h.SentAt))
			a.lastWorked = cmp.Or(a.lastWorked, h.CreatedAt)
			a.failing = a.failing || h.Failures > 0
			if h.CheckedAt > h.SentAt { // a filing is no poll
				a.lastWorked = max(a.lastWorked, h.CheckedAt)
				works = works || h.Failures == 0
			}
		}
	}
	a.failing = a.failing && !works
	return err
}

// InstallFix is the whole fix for an account that lacks only a daemon.
const InstallFix = "Run `handoffd service install` or `handoffd daemon`."

// diagnose sets the account's Health. It names no other.
func (a *Info) diagnose(tx *store.Tx) (err error) {
	const saveKeyFix = "Run `handoffd login` with its key: a daemon finds only keys that are in identity files."
	h := Health{Watching: a.Watched, Daemon: a.Daemon, KeyRefused: a.KeyRefused, Account: a.Label, Since: a.lastPolled}
	loss := "Deliveries and deadlines pass unseen" + since(a.lastPolled) + "."
	if a.Watched {
		h.Since = ""
		loss = "Once the host or `handoffd web` stops, deliveries and deadlines pass unseen."
	}
	var events []audit.Event
	switch {
	case a.KeyRefused:
		events, err = tx.Events(store.EventFilter{Account: a.ID, Kind: audit.KeyRefused}, 1)
		h.Since = append(events, audit.Event{})[0].At
		h.say(
			KeyIsRefused,
			errcode.NewKeyHint,
			"The key of %s is refused%s, so nothing is polled with it.",
			a.Label,
			since(h.Since),
		)
	case !a.HasKey && !a.Watched:
		fix := "Run `handoffd login` with its key. If a new key was not recognised: " + MergeCommand(a.ID, "INTO")
		h.say(NoKey, fix, "There is no key for %s here, so it has not been polled%s.", a.Label, since(h.Since))
	case a.failing:
		events, _, err = tx.EventBatch(store.EventFilter{Account: a.ID, Kind: audit.PollFailing, Since: a.lastWorked})
		start := append(events, audit.Event{})[0]
		h.Since = start.At
		reason := cmp.Or(gjson.GetBytes(start.Detail, "message").Str, "the reason was erased")
		const fix = "Run `handoffd doctor`, which checks the key and the way to the service."
		h.say(PollsFail, fix, "Every poll for %s has failed%s: %s.", a.Label, since(h.Since), reason)
	case a.Daemon:
		h.Account = ""
		h.say(Healthy, "", "A daemon is watching.")
	case a.daemonRuns:
		h.Since = a.lastPolled
		h.say(NoKey, saveKeyFix, "A daemon is running, but has no key for %s that works. %s", a.Label, loss)
	case a.keyInFile:
		h.say(NoDaemon, InstallFix, "No daemon is watching %s. %s", a.Label, loss)
	default:
		h.say(NoDaemon, saveKeyFix+" "+InstallFix, "No daemon is watching %s. %s", a.Label, loss)
	}
	a.Health = h
	return err
}

func (h *Health) say(cause Cause, fix, format string, args ...any) {
	h.Cause = cause
	h.Finding = fmt.Sprintf(format, args...)
	h.Fix = fix
	h.Message = strings.TrimSpace(h.Finding + " " + fix)
}

func since(t null.Time) string {
	if t == "" {
		return ""
	}
	return " since " + t.Time().Format("2006-01-02 15:04 UTC")
}

// Healths returns those that a person should know of, the worst first: of each account that needs
// attention or whose key is refused or, if there is none, the worst of all.
func Healths(accounts []Info) []Health {
	accounts = slices.SortedStableFunc(slices.Values(accounts), func(a, b Info) int {
		return slices.Index(worstFirst, a.Health.Cause) - slices.Index(worstFirst, b.Health.Cause)
	})
	var all []Health
	for _, a := range accounts {
		if a.Attention > 0 || a.KeyRefused {
			all = append(all, a.Health)
		}
	}
	switch {
	case all != nil:
		return slices.Compact(all)
	case len(accounts) > 0:
		return []Health{accounts[0].Health}
	}
	var none Health
	none.say(NoKey, "Run `handoffd login`.", "No key has been used yet.")
	return []Health{none}
}
