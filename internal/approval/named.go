package approval

import (
	"slices"

	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// Named returns the approval with that id, or nil.
// A handoff's ref names its one open approval, or else its last.
func Named(tx *store.Tx, name string, now null.Time) (*handoff.Approval, error) {
	num := handoff.ParseRef(name)
	if num == 0 {
		return tx.Approval(name)
	}
	ref := handoff.FormatRef(num)
	approvals, err := tx.ApprovalsAbout(ref)
	if err != nil {
		return nil, err
	}
	open := slices.DeleteFunc(approvals, func(a handoff.Approval) bool { return !a.OpenAt(now) })
	switch len(open) {
	case 0:
		return tx.LastApproval(ref)
	case 1:
		return &open[0], nil
	}
	return nil, errcode.InvalidField("approval_id",
		"must be an approval's id, since several are open for "+ref+"; `handoffd approvals` lists them")
}
