package handoff

import (
	"fmt"
	"strings"
	"testing"

	"handoffd/internal/audit"
)

// replayOfLines applies events that are written as a kind and then any detail.
func replayOfLines(lines ...string) *Replay {
	var r Replay
	for i, line := range lines {
		kind, detail, _ := strings.Cut(line, " ")
		r.Apply(&audit.Event{Seq: int64(i + 1), At: "2027-01-01T00:00:00.000Z", Kind: audit.Kind(kind), Detail: []byte(detail)})
	}
	return &r
}

const (
	replaySending = `need_sending {"body":{"gap_summary":"It fails","acceptance_criteria":["fast","right"]}}`
	replayFiled   = `need_filed {"set":{"handoff_id":"a","status":"pending"}}`
	replayPassed  = `check_recorded {"criterion":1,"passed":true}`
	replayVerdict = `concluded {"set":{"verdict_at":"2027-01-01T00:00:00.000Z","verdict":"No."}}`
)

func TestAReplayEndsWhereTheHandoffLastStood(t *testing.T) {
	const reordered = `need_sending {"body":{"gap_summary":"It fails","acceptance_criteria":["Right","fast"]}`
	for name, c := range map[string]struct {
		events []string // after replaySending
		want   string
	}{
		"refused":          {[]string{"need_rejected"}, "rejected It fails"},
		"concluded":        {[]string{replayFiled, replayVerdict, "archived"}, "concluded It fails a No. archived"},
		"an undone mark":   {[]string{replayFiled, "archived", "restored"}, "pending It fails a"},
		"an undone link":   {[]string{`need_linked {"set":{"handoff_id":"a"}}`, replayVerdict, "need_unconfirmed"}, "unconfirmed It fails"},
		"a corrected link": {[]string{`need_linked {"set":{"handoff_id":"a"}}`, "need_unconfirmed", `need_linked {"set":{"handoff_id":"b"}}`}, "pending It fails b"},
		"a later check":    {[]string{replayPassed, `check_recorded {"criterion":1,"passed":false}`}, "sending It fails 1:false"},
		"checks that stay": {[]string{replayPassed, reordered + `}`}, "sending It fails 1:true"},
		"checks that move": {[]string{replayPassed, reordered + `,"checks_moved":true}`}, "sending It fails 2:true"},
		"erased":           {[]string{replayFiled, replayVerdict, `erased {"checks":[{"criterion":2,"passed":true}]}`}, "concluded a 2:true"},
		"a garbled detail": {[]string{replayFiled, `record_changed {"set":`}, "pending It fails a"},
	} {
		r := replayOfLines(append([]string{replaySending}, c.events...)...)
		told := strings.Fields(fmt.Sprintln(r.State, r.Summary, r.ID, r.Verdict))
		for _, check := range r.Checks {
			told = append(told, fmt.Sprintf("%d:%v", check.Criterion, check.Passed))
		}
		if r.ArchivedAt != "" {
			told = append(told, "archived")
		}
		if got := strings.Join(told, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAReplayNamesAndCorrectsWhatWasEdited(t *testing.T) {
	r := replayOfLines(replaySending, replayFiled, replayPassed, replayVerdict)
	for column, edit := range map[string]func(*Handoff){
		"gap_summary":         func(h *Handoff) { h.Summary = "It works" },
		"acceptance_criteria": func(h *Handoff) { h.Criteria = []string{"fast"} },
		"handoff_id":          func(h *Handoff) { h.ID = "b" },
		"verdict":             func(h *Handoff) { h.Verdict = "Yes." },
		"state":               func(h *Handoff) { h.State = Pending },
		"erased_at":           func(h *Handoff) { h.ErasedAt = h.SentAt },
	} {
		row := r.Handoff
		edit(&row)
		r.Allow(&row)
		if got := r.Difference(&row, r.Checks); got != column {
			t.Errorf("an edit of %s is taken for %q", column, got)
		}
		r.Correct(&row)
		if got := r.Difference(&row, r.Checks); got != "" {
			t.Errorf("%s is still wrong after it was corrected", got)
		}
	}
	if got := r.Difference(&r.Handoff, []Check{{Criterion: 1}}); got != "checks" {
		t.Errorf("an edited check is taken for %q", got)
	}
}
