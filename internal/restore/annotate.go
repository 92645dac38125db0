package restore

import (
	"slices"
	"strings"

	"handoffd/internal/audit"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// annotate gives the stored handoff n's notes, labels, checks and archiving, and reports whether any was new.
func (c *carrier) annotate(n *need) (bool, error) {
	h, err := c.tx.Handoff(n.Num)
	if err != nil {
		return false, err
	}
	changed := false
	steps := []func(*need, *handoff.Handoff) (bool, error){c.addLocal, c.addChecks, c.markUnneeded, c.archive}
	for _, step := range steps {
		did, err := step(n, h)
		if err != nil {
			return false, err
		}
		changed = changed || did
	}
	return changed, nil
}

func (c *carrier) addLocal(n *need, h *handoff.Handoff) (bool, error) {
	was, err := c.tx.Local(h.Num)
	if err != nil {
		return false, err
	}
	local := store.Local{Notes: joinNotes(was.Notes, n.Notes), Labels: was.Labels}
	if len(n.Labels) > 0 {
		local.Labels = n.Labels
	}
	if local.Notes == was.Notes && slices.Equal(local.Labels, was.Labels) {
		return false, nil
	}
	return true, c.tx.SetLocal(h, local)
}

// joinNotes loses neither text, and repeats neither.
func joinNotes(earlier, later null.Text) null.Text {
	switch {
	case strings.Contains(string(earlier), string(later)):
		return earlier
	case strings.Contains(string(later), string(earlier)):
		return later
	}
	return earlier + "\n" + later
}

func (c *carrier) addChecks(n *need, h *handoff.Handoff) (bool, error) {
	known, err := c.tx.Checks(h.Ref())
	if err != nil {
		return false, err
	}
	changed := false
	for _, check := range n.Checks {
		asRecent := func(k handoff.Check) bool { return k.Criterion == check.Criterion && k.At >= check.At }
		if slices.ContainsFunc(known, asRecent) {
			continue
		}
		if err := c.tx.SetCheck(h.Ref(), check); err != nil {
			return false, err
		}
		if err := c.emit(h, statement{kind: audit.CheckRecorded, at: c.now, detail: check}); err != nil {
			return false, err
		}
		changed = true
	}
	return changed, nil
}

func (c *carrier) markUnneeded(n *need, h *handoff.Handoff) (bool, error) {
	if n.UnneededAt == "" || h.UnneededAt != "" {
		return false, nil
	}
	before := *h
	h.UnneededAt = n.UnneededAt
	h.Attention = h.AttentionAt(c.now)
	if err := c.tx.Update(&before, h); err != nil {
		return false, err
	}
	detail := map[string][]string{"fields": {"no_longer_needed"}}
	return true, c.emit(h, statement{kind: audit.Updated, at: c.now, detail: detail})
}

func (c *carrier) archive(n *need, h *handoff.Handoff) (bool, error) {
	if n.ArchivedAt == "" || h.ArchivedAt != "" {
		return false, nil
	}
	archived := *h
	archived.ArchivedAt = n.ArchivedAt
	archived.Plan(c.now, c.Schedule)
	archived.Attention = archived.AttentionAt(c.now)
	if err := c.tx.Update(h, &archived); err != nil {
		return false, err
	}
	return true, c.emit(h, statement{kind: audit.Archived, at: c.now, detail: struct{}{}})
}
