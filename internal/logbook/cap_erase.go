package logbook

import (
	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/ledger"
	"handoffd/store"
)

// EraseInput is the input of erase.
type EraseInput struct {
	ID  string `json:"handoff_id,omitempty" is:"lower" desc:"Ref or UUID"`
	Seq int64  `json:"seq,omitempty" range:"1,2147483647" desc:"Erase this one event's detail instead"`

	NearCopies bool `json:"near_copies,omitempty" desc:"Also erase the other events that share much of the text"`
	DryRun     bool `json:"dry_run,omitempty" desc:"Only list what else shares the text"`
}

func (in *EraseInput) Check(*action.Env) []errcode.Problem {
	if (in.ID == "") == (in.Seq == 0) {
		return []errcode.Problem{{Field: "handoff_id", Message: "or seq must be given, and not both"}}
	}
	return action.CheckID("handoff_id", &in.ID)
}

// EraseText is the capability erase.
var EraseText = action.Admin(action.Capability{
	Name:    "erase",
	Title:   "Erase a need's text for good",
	Command: "erase",
	Purpose: "Remove a need's text, notes, evidence and verdict from the database and its log, " +
		"or one other event's detail. The log still verifies, and the handoff is still watched.",
	Scope: action.PersonOnly,
	Effects: action.Effects{
		Changes:  true,
		Undo:     "Not possible.",
		Replaces: true,
		Outside:  "None: ConnexAgents, backups and exports keep their copies.",
	},
}, runErase)

func runErase(c *action.Job, by ledger.Author, in *EraseInput) (Erasure, error) {
	e := &eraser{EraseInput: *in, Author: by}
	if in.ID != "" {
		err := c.Store.Read(func(tx *store.Tx) error {
			_, err := c.Find(tx, in.ID)
			return err
		})
		if err != nil {
			return Erasure{}, err
		}
		e.ID = c.Ref
	}
	return e.run(c.Store, func(erase func(*store.Tx) error) error {
		_, err := action.Finish(c, func(tx *store.Tx, _ ledger.Author) (bool, error) { return true, erase(tx) })
		return err
	})
}
