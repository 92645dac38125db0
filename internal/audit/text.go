package audit

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"handoffd/internal/rawjson"
)

// vocabulary names the arguments and members that hold ids, times, names and handoffd's own words. Any other may hold text.
var vocabulary = strings.Fields(`handoff_id link_handoff_id approval_id distinct_from record_url cursor event limit
deadline since until at account actor action kind outcome state show sort format`)

func IsText(member string) bool { return member != "" && !slices.Contains(vocabulary, member) }

// WithoutText returns a call's arguments with every text emptied.
func WithoutText(args []byte) []byte {
	return rawjson.Rewrite(nil, "", gjson.ParseBytes(args), func(member, text string) string {
		if IsText(member) {
			return ""
		}
		return text
	})
}
