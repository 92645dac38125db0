package filing

import (
	"fmt"

	"handoffd/internal/action"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
)

// mostDistinct is the most ids in distinct_from.
const mostDistinct = 1000

// checkDistinctFrom leaves one id in each item, in its usual spelling. The ids are
// never looked up: one that is not the account's does nothing, and so tells nothing.
func (in *FileInput) checkDistinctFrom() []errcode.Problem {
	ids, ok := handoff.SplitIDs(in.DistinctFrom)
	if !ok {
		return []errcode.Problem{action.NotAnID("distinct_from")}
	}
	in.DistinctFrom = ids
	if len(ids) > mostDistinct {
		message := fmt.Sprintf("must have at most %d ids", mostDistinct)
		return []errcode.Problem{{Field: "distinct_from", Message: message}}
	}
	return nil
}
