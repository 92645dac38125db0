package tracking

import (
	"fmt"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

// NotesFull is the error for notes that do not fit.
func NotesFull(h *handoff.Handoff) error {
	return errcode.InvalidField("notes", fmt.Sprintf(
		"do not fit after those of %s, which may have %d characters in all; nothing was changed. "+
			"Add less, or read them with get_handoff's full and shorten them with update_handoff's replace_notes",
		h.Ref(), handoff.MaxNotes))
}
