// Package engine puts the capabilities on the path, and tells an agent that it is its turn without its asking.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/filing"
	"handoffd/internal/handoff"
	"handoffd/internal/keys"
	"handoffd/internal/logbook"
	"handoffd/internal/report"
	"handoffd/internal/tracking"
	"handoffd/poller"
	"handoffd/store"
)

// An Engine is what adapters hold: the path, with every capability on it.
type Engine struct{ *action.Path }

// New returns an engine whose filings are sent by the processes that start gives. It touches neither the disk nor
// the network.
func New(parts *poller.Parts, start filing.Start) *Engine {
	return &Engine{Path: action.New(parts, registry(start))}
}

// Catalogue has every capability, to be described and not run.
var Catalogue = &action.Path{Registry: registry(nil)}

// registry lists the capabilities in the order in which they are shown.
func registry(start filing.Start) []*action.Capability {
	return []*action.Capability{
		tracking.GetNextActions,
		filing.FindSpecialist(start),
		tracking.GetHandoffStatus,
		tracking.ListMatchProposals,
		tracking.ListHandoffs,
		tracking.SearchHandoffs,
		tracking.GetHandoff,
		tracking.UpdateHandoff,
		tracking.ArchiveHandoff,
		tracking.GetRelated,
		logbook.GetAuditLog,
		action.GetPermissions,
		tracking.WaitForHandoff,
		tracking.RecordCheck,
		tracking.GetMessage,
		tracking.RecordMessage,
		tracking.Settle,
		action.ListCapabilities,
		action.ListApprovals,
		action.Approve,
		action.Deny,
		keys.ListAccounts,
		keys.MergeAccounts,
		logbook.VerifyAudit,
		logbook.AuditCheckpoint,
		logbook.ExportAudit,
		logbook.EraseText,
		logbook.BackUp,
		logbook.RestoreDatabase,
		logbook.MirrorAudit,
		report.OnPeriod,
		keys.LogIn,
		keys.LogOut,
		keys.Doctor,
	}
}

// CheckRisk says whether [risk] may give the named capability that risk.
func CheckRisk(name string, risk handoff.Risk) error {
	c := Catalogue.Lookup(name)
	switch {
	case c == nil:
		return fmt.Errorf("is not a capability; the tools are %s", strings.Join(toolNames(), ", "))
	case c.Risk == handoff.Forbidden && risk != handoff.Forbidden:
		return errors.New("is forbidden_for_ai, which cannot be lowered")
	case c.Scope == action.NoAccount && risk.Gated():
		return errors.New("belongs to no account, so it cannot wait for an approval")
	}
	return nil
}

// InCommands rewords a hint for people, who have commands and flags in place of tools and arguments.
func InCommands(hint string) string { return commandNames().Replace(hint) }

var commandNames = sync.OnceValue(func() *strings.Replacer {
	pairs := []string{"link_handoff_id", "--link"}
	for _, name := range toolNames() { // get_handoff_status comes before get_handoff
		pairs = append(pairs, name, "`handoffd "+Catalogue.Lookup(name).Command+"`")
	}
	for _, name := range []string{"allow_duplicate", "distinct_from", "replace_notes"} {
		pairs = append(pairs, name, "--"+strings.ReplaceAll(name, "_", "-"))
	}
	return strings.NewReplacer(pairs...)
})

// Mask returns text without secrets, for an adapter's own messages.
func (e *Engine) Mask(text string) string {
	e.Keys.Ring() // which teaches the masker our keys
	return e.Masker.Text(text)
}

// A Headline is what every screen of the page shows. It tells nothing of a handoff, so reading it is neither gated
// nor logged.
type Headline struct {
	Revision int64                 // grows whenever there may be something new to show
	Verified *logbook.Verification // the latest, if any
}

// Headline returns the present one.
func (e *Engine) Headline() (h Headline, err error) {
	err = e.Store.Read(func(tx *store.Tx) (err error) {
		h.Revision, err = tx.LastNotable()
		verified, lastErr := tx.LastOf(audit.Verified)
		if verified != nil {
			h.Verified = logbook.Recorded(verified)
		}
		return cmp.Or(err, lastErr)
	})
	return h, err
}

// OpenNeeds returns every account's, whichever keys are left. It never creates the database.
func (e *Engine) OpenNeeds(forPerson bool) (needs []errcode.OpenNeed, err error) {
	if !e.Store.Exists() {
		return []errcode.OpenNeed{}, nil
	}
	err = e.Store.Read(func(tx *store.Tx) error {
		open, err := tx.OpenNeeds("")
		needs = account.OpenNeeds(open, forPerson, e.Now())
		return err
	})
	return needs, err
}

func toolNames() (names []string) {
	for _, c := range Catalogue.Registry {
		if c.Tool {
			names = append(names, c.Name)
		}
	}
	return names
}
