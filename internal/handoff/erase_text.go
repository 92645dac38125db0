package handoff

// EraseText empties the fields that an erasure removes from a handoff's row.
func (h *Handoff) EraseText() {
	h.ErasedCriteria += len(h.Criteria)
	h.Need = Need{Deadline: h.Deadline}
	h.Verdict = ""
	h.Project = ""
	h.Checkout = ""
	h.NextStep = ""
}
