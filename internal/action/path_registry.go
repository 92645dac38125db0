package action

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"handoffd/internal/handoff"
)

var (
	registry     []*Capability
	registryOnce sync.Once
)

// Registry returns every capability, in the order in which they are listed.
func Registry() []*Capability {
	registryOnce.Do(func() {
		registry = []*Capability{
			getNextActions(),
			findSpecialist(),
			getHandoffStatus(),
			listMatchProposals(),
			listHandoffs(),
			searchHandoffs(),
			getHandoff(),
			updateHandoff(),
			archiveHandoff(),
			getRelated(),
			getAuditLog(),
			getPermissions(),
			waitForHandoff(),
			recordCheck(),
			getMessage(),
			browseHandoffs(),
			listCapabilities(),
			listApprovals(),
			approve(),
			deny(),
			listAccounts(),
			mergeAccounts(),
			searchAudit(),
			getStageTimes(),
			verifyAudit(),
			auditCheckpoint(),
			exportAudit(),
			erase(),
			backup(),
			restoreDatabase(),
			mirrorAudit(),
			reportOnPeriod(),
			login(),
			logout(),
			checkInstallation(),
		}
	})
	return registry
}

// Lookup returns the capability with that name, or nil.
func Lookup(name string) *Capability {
	all := Registry()
	if i := slices.IndexFunc(all, func(c *Capability) bool { return c.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// CheckRisk says whether [risk] may give the named capability that risk.
func CheckRisk(name string, risk handoff.Risk) error {
	c := Lookup(name)
	switch {
	case c == nil:
		var tools []string
		for _, c := range Registry() {
			if c.Tool {
				tools = append(tools, c.Name)
			}
		}
		return errors.New("is not a capability; the tools are " + strings.Join(tools, ", "))
	case c.Risk == handoff.Forbidden && risk != handoff.Forbidden:
		return errors.New("is forbidden_for_ai, which cannot be lowered")
	case c.Scope == NoAccount && risk.Gated():
		return errors.New("belongs to no account, so it cannot wait for an approval")
	}
	return nil
}
