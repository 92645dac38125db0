package account

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"handoffd/internal/errcode"
	"handoffd/internal/null"
)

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

func (h Health) withMessage() Health {
	h.Message = strings.TrimSpace(h.Finding + " " + h.Fix)
	return h
}

// InstallFix is the whole fix for an account that lacks only a daemon.
const InstallFix = "Run `handoffd service install` or `handoffd daemon`."

const saveKeyFix = "Run `handoffd login` with its key: a daemon finds only keys that are in identity files."

// diagnose returns the health of one account. It names no other.
func diagnose(a Info, seen evidence) Health {
	name := a.Label
	h := Health{Watching: a.Watched, Daemon: a.Daemon, KeyRefused: a.KeyRefused, Account: name}
	switch {
	case a.KeyRefused:
		h.Cause = KeyIsRefused
		h.Since = seen.refusedAt
		h.Finding = fmt.Sprintf("The key of %s is refused%s, so nothing is polled with it.", name, since(h.Since))
		h.Fix = errcode.NewKeyHint
	case !a.HasKey && !a.Watched:
		h.Cause = NoKey
		h.Since = seen.lastPolled
		h.Finding = fmt.Sprintf("There is no key for %s here, so it has not been polled%s.", name, since(h.Since))
		h.Fix = "Run `handoffd login` with its key. If a new key was not recognised: " + MergeCommand(a.ID, "INTO")
	case seen.outage.Since != "":
		h.Cause = PollsFail
		h.Since = seen.outage.Since
		reason := cmp.Or(seen.outage.Reason, "the reason was erased")
		h.Finding = fmt.Sprintf("Every poll for %s has failed%s: %s.", name, since(h.Since), reason)
		h.Fix = "Run `handoffd doctor`, which checks the key and the way to the service."
	case a.Daemon:
		h.Cause = Healthy
		h.Account = ""
		h.Finding = "A daemon is watching."
	case seen.daemonRuns:
		h.Cause = NoKey
		h.Since = seen.lastPolled
		h.Finding = fmt.Sprintf("A daemon is running, but has no key for %s that works. %s", name, loss(a, seen))
		h.Fix = saveKeyFix
	default:
		h.Cause = NoDaemon
		h.Since = seen.lastPolled
		h.Finding = fmt.Sprintf("No daemon is watching %s. %s", name, loss(a, seen))
		h.Fix = InstallFix
		if !seen.keyInFile {
			h.Fix = saveKeyFix + " " + InstallFix
		}
	}
	return h.withMessage()
}

// loss says what follows from having no daemon.
func loss(a Info, seen evidence) string {
	if a.Watched {
		return "Once the host or `handoffd web` stops, deliveries and deadlines pass unseen."
	}
	return "Deliveries and deadlines pass unseen" + since(seen.lastPolled) + "."
}

func since(t null.Time) string {
	if t == "" {
		return ""
	}
	return " since " + t.Time().UTC().Format("2006-01-02 15:04 UTC")
}

// Blind reports whether news may be passing unseen at this moment.
func (h Health) Blind() bool { return !h.Watching || h.Cause == KeyIsRefused || h.Cause == PollsFail }

// Healths returns the health of each account that needs attention or, if none does, the overall one.
func Healths(accounts []Info) []Health {
	var all []Health
	for _, a := range accounts {
		if a.Attention > 0 && !slices.Contains(all, a.Health) {
			all = append(all, a.Health)
		}
	}
	if all == nil {
		return []Health{Overall(accounts)}
	}
	return all
}

// Overall returns the worst health among the accounts that need attention or, if none does, among all.
func Overall(accounts []Info) Health {
	busy := slices.DeleteFunc(slices.Clone(accounts), func(a Info) bool { return a.Attention == 0 })
	if len(busy) > 0 {
		accounts = busy
	}
	if len(accounts) == 0 {
		return Health{Cause: NoKey, Finding: "No key has been used yet.", Fix: "Run `handoffd login`."}.withMessage()
	}
	worst := slices.MinFunc(accounts, func(a, b Info) int {
		return slices.Index(worstFirst, a.Health.Cause) - slices.Index(worstFirst, b.Health.Cause)
	}).Health
	for _, a := range accounts {
		worst.Watching = worst.Watching && a.Watched
		worst.Daemon = worst.Daemon && a.Daemon
	}
	return worst
}
