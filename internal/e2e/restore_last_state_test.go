package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/rig"
)

const lastStateOfHandoffs = `SELECT ref, handoff_id, state, verdict, project, unread, archived_at NOTNULL, no_longer_needed_at NOTNULL,
	deliverable, message_purpose, message_sent_at, settled_at, charged, charged_currency,
	(SELECT text FROM notes WHERE id = h.id), (SELECT group_concat(label) FROM labels WHERE id = h.id),
	(SELECT group_concat(passed) FROM checks WHERE ref = h.ref), (SELECT group_concat(state) FROM approvals WHERE ref = h.ref)
	FROM handoffs h ORDER BY id`

func lastStateBackup(t *testing.T, r *rig.Rig) (file string) {
	file = filepath.Join(t.TempDir(), "backup.db")
	r.Run("backup", file).OK()
	return file
}

func lastStateConclude(r *rig.Rig, id string) {
	r.API.Advance(id, fakeapi.Concluded)
	r.API.Edit(id, func(h *fakeapi.Handoff) { h.Verdict = "It failed." })
	r.Run("poll").OK()
}

func lastStateUpdate(s *rig.Session, name string, value any) {
	s.Call("update_handoff", aboutHandoff("h1").With(name, value)).OK()
}

// Each story calls backUp on its way. Its first filing waits for approval if its name ends in "draft".
var lastStateStories = map[string]func(r *rig.Rig, s *rig.Session, backUp func()){
	"concluded and archived": func(r *rig.Rig, s *rig.Session, backUp func()) {
		id := s.File(rig.Need(1))
		backUp()
		lastStateConclude(r, id)
		s.Call("archive_handoff", aboutHandoff("h1")).OK()
	},
	"handed over, disputed and settled": func(r *rig.Rig, s *rig.Session, backUp func()) {
		id := s.File(rig.Need(1))
		backUp()
		r.API.Advance(id, fakeapi.Delivered)
		r.Run("poll").OK()
		lastStateUpdate(s, "deliverable", "Branch fix")
		s.Call("record_check", passCheck(1).With("passed", false)).OK()
		lastStateConclude(r, id)
		r.Run("message", "h1", "--sent").OK()
		r.Terminal("settle", "h1", "--charged", "49,50").Wait().OK()
	},
	"an undone settlement": func(r *rig.Rig, s *rig.Session, backUp func()) {
		s.File(rig.Need(1))
		r.Terminal("settle", "h1", "--charged", "0").Wait().OK()
		backUp()
		r.Terminal("settle", "h1", "--undo").Wait().OK()
	},
	"a corrected link": func(r *rig.Rig, s *rig.Session, backUp func()) {
		const wrong = "00000000-0000-4000-8000-000000000001"
		id := flightLost(r, s, rig.Need(1))
		r.API.Add(r.Agent, wrong)
		linkFirst(s, wrong).OK()
		backUp()
		linkFirst(s, "none").OK()
		linkFirst(s, id).OK()
	},
	"an undone archive": func(r *rig.Rig, s *rig.Session, backUp func()) {
		lastStateConclude(r, s.File(rig.Need(1)))
		s.Call("archive_handoff", aboutHandoff("h1")).OK()
		backUp()
		s.Call("archive_handoff", aboutHandoff("h1").With("restore", true)).OK()
	},
	"needed after all": func(_ *rig.Rig, s *rig.Session, backUp func()) {
		s.File(rig.Need(1))
		lastStateUpdate(s, "no_longer_needed", true)
		backUp()
		lastStateUpdate(s, "no_longer_needed", false)
	},
	"a label, a note and a project taken back": func(_ *rig.Rig, s *rig.Session, backUp func()) {
		s.File(rig.Need(1).With("notes", "wrong").With("project", "shop"))
		lastStateUpdate(s, "labels", []string{"urgent"})
		backUp()
		lastStateUpdate(s, "labels", []string{})
		lastStateUpdate(s, "replace_notes", "")
		lastStateUpdate(s, "project", "billing")
	},
	"a check that now fails": func(r *rig.Rig, s *rig.Session, backUp func()) {
		r.API.Advance(s.File(rig.Need(1)), fakeapi.Delivered)
		r.Run("poll").OK()
		s.Call("record_check", passCheck(1)).OK()
		backUp()
		s.Call("record_check", passCheck(1).With("passed", false)).OK()
	},
	"a denied draft": func(r *rig.Rig, s *rig.Session, backUp func()) {
		approval := askToFile(s, rig.Need(1))
		backUp()
		r.Terminal("deny", approval).Wait().OK()
	},
	"an approved draft": func(r *rig.Rig, s *rig.Session, backUp func()) {
		approval := askToFile(s, rig.Need(1))
		backUp()
		approveAtTerminal(r, approval).OK()
	},
	"a waiting draft": func(_ *rig.Rig, s *rig.Session, backUp func()) {
		askToFile(s, rig.Need(1))
		backUp()
	},
}

func TestRestoreLeavesAHandoffAsItLastStoodAndSoDoesASecond(t *testing.T) {
	t.Parallel()
	for name, story := range lastStateStories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With(unwatched)
			if strings.HasSuffix(name, "draft") {
				r.Config("[risk]\nfind_specialist = 'high'")
			}
			var file string
			s := r.MCP()
			story(r, s, func() { file = lastStateBackup(t, r) })
			s.Close().OK()
			asItStands := func() string {
				s := r.MCP()
				defer s.Close()
				refiled := s.Call("find_specialist", rig.Need(1).With("dry_run", true)).OK().Get("dry_run.outcome").Str
				return r.Text(lastStateOfHandoffs) + "\n" + refiled + " " + s.Call("get_handoff", aboutHandoff("h1")).OK().Get("[standing,turn]").Raw
			}
			want := asItStands()
			for n := range 2 {
				runRestore(r, file).OK()
				if got := asItStands(); got != want {
					t.Errorf("after restore %d:\n%s\nwant\n%s", n+1, got, want)
				}
				intact(t, r)
			}
		})
	}
}

func TestAfterALostDatabaseANeedThatWasUnfiledIsNotOfferedForFiling(t *testing.T) {
	t.Parallel()
	for name, leaveUnfiled := range map[string]func(r *rig.Rig) (file func()){
		"refused": func(r *rig.Rig) func() {
			r.API.Inject(fakeapi.Fault{Route: fakeapi.Needs, Times: 1, Status: 429})
			s := r.MCP()
			s.Call("find_specialist", rig.Need(1)).Has("error.state", "rejected")
			s.Close().OK()
			return func() { fileNeeds(r, 1) }
		},
		"waiting for approval": func(r *rig.Rig) func() {
			r.Config("[risk]\nfind_specialist = 'high'")
			approval := draftAlone(r, rig.Need(1))
			r.Config("")
			return func() { approveAtTerminal(r, approval).OK() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t).With(unwatched)
			file := leaveUnfiled(r)
			backup := lastStateBackup(t, r)
			file()
			rig.Eventually(t, "the sender's end", func() bool { return len(r.Senders()) == 0 })
			if err := os.RemoveAll(r.Home); err != nil {
				t.Fatal(err)
			}
			for range 2 {
				runRestore(r, backup).OK()
				s := r.MCP()
				next := s.Call("get_next_actions", nil).OK().Has("actions.0.standing", "unconfirmed").Get("actions.0")
				if next.Get("call").Exists() || strings.Contains(next.Get("why").Str, "Nothing was sent") {
					t.Errorf("the agent is led to file it: %s", next)
				}
				s.Call("find_specialist", rig.Need(1)).Fails("outcome_unknown")
				s.Close().OK()
			}
			intact(t, r)
		})
	}
}

func TestRestoreDoesNotMakeAnEditedVerdictVerify(t *testing.T) {
	t.Parallel()
	const editRow = "UPDATE handoffs SET verdict = 'It passed.';"
	for name, edit := range map[string]string{
		"in its row":       editRow,
		"in its event too": editRow + unguard + "UPDATE audit_events SET detail = replace(detail, 'It failed.', 'It passed.')",
	} {
		for _, backedUp := range []string{"before", "after"} {
			t.Run(name+", backed up "+backedUp+" the verdict", func(t *testing.T) {
				t.Parallel()
				r := rig.New(t).With(unwatched)
				fileNeeds(r, 1)
				files := map[string]string{"before": lastStateBackup(t, r)}
				lastStateConclude(r, r.API.Handoffs()[0].ID)
				files["after"] = lastStateBackup(t, r)
				mustExec(t, r, edit)
				r.Run("audit", "verify").Exits(1)
				runRestore(r, files[backedUp]).OK()
				intact(t, r)
				wantRows(t, r, "SELECT count(*) FROM handoffs WHERE verdict = 'It passed.'", "0")
				r.Run("poll").OK()
				wantRows(t, r, "SELECT verdict FROM handoffs", "It failed.")
			})
		}
	}
}

func TestRestoreNamesTheSenderAmongWhatMayHoldTheFile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.MCP().File(rig.Need(1))
	wantWords(t, runRestore(r, lastStateBackup(t, r)).Stdout, "nothing was changed", "sender")
}
