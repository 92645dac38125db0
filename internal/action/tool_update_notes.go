package action

import (
	"encoding/json"
	"fmt"
	"slices"

	"handoffd/internal/audit"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// setNotesAndLabels returns the names of the fields that it changed.
func (c *call) setNotesAndLabels(tx *store.Tx, h *handoff.Handoff, in *UpdateInput) (fields []string, err error) {
	local, err := tx.Local(h.Num)
	if err != nil {
		return nil, err
	}
	notes, fits := local.Notes.With(in.Notes)
	if !fits {
		return nil, notesFull(h)
	}
	if in.ReplaceNotes != nil {
		notes = handoff.Notes{Text: null.Text(*in.ReplaceNotes)}
	}
	if notes.Text != local.Notes.Text {
		local.Notes = notes
		fields = append(fields, "notes")
	}
	if in.Labels != nil && !slices.Equal(*in.Labels, local.Labels) {
		local.Labels = *in.Labels
		fields = append(fields, "labels")
	}
	if len(fields) == 0 {
		return nil, nil
	}
	if h.ErasedAt != "" {
		return nil, errcode.InvalidField(fields[0], "cannot be stored: "+h.Ref()+" was erased")
	}
	if err := tx.SetLocal(h, local); err != nil {
		return nil, err
	}
	return fields, c.author().Emit(tx, audit.Updated, updateDetail{Fields: fields, Masked: c.args.Masked})
}

// lastNoteMasked reports whether the latest change to the notes had a secret masked. Events come newest first.
func lastNoteMasked(events []audit.Event) bool {
	for _, e := range events {
		var detail updateDetail
		if e.Kind != audit.Updated || json.Unmarshal(e.Detail, &detail) != nil {
			continue
		}
		if slices.Contains(detail.Fields, "notes") {
			return slices.Contains(detail.Masked, "notes") || slices.Contains(detail.Masked, "replace_notes")
		}
	}
	return false
}

func notesFull(h *handoff.Handoff) error {
	return errcode.InvalidField("notes", fmt.Sprintf(
		"do not fit after those of %s, which may have %d characters in all; nothing was changed. "+
			"Add less, or read them with get_handoff's full and shorten them with update_handoff's replace_notes",
		h.Ref(), handoff.MaxNotes))
}
