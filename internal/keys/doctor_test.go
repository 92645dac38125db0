package keys_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/config"
	"handoffd/internal/keys"
	"handoffd/internal/mask"
	"handoffd/internal/testkit/rig"
	"handoffd/poller"
	"handoffd/store"
)

func newProcess(t *testing.T, r *rig.Rig) *poller.Parts {
	t.Helper()
	settings, err := config.Load(r.Getenv, nil)
	if err != nil {
		t.Fatal(err)
	}
	parts := poller.NewParts(settings, "test", mask.New(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = parts.Close() })
	return parts
}

func runDoctor(t *testing.T, parts *poller.Parts) keys.Checkup {
	t.Helper()
	path := action.New(parts, []*action.Capability{keys.Doctor})
	request := action.Request{Caller: action.Caller{Via: audit.ViaCLI}, Name: "doctor"}
	checkup, err := action.Do[keys.Checkup](t.Context(), path, request, struct{}{})
	if err != nil {
		t.Fatal(err)
	}
	return checkup
}

func TestEachProblemIsOneFindingWithAFix(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name    string
		keyless bool
		arrange func(*rig.Rig, *poller.Parts)
		want    []string // the findings that are not ok
	}{
		{name: "nothing wrong"},
		{name: "no key", keyless: true, want: []string{"fault key"}},
		{
			name:    "a revoked key",
			arrange: func(r *rig.Rig, _ *poller.Parts) { r.API.Revoke(r.Agent) },
			want:    []string{"fault key"},
		},
		{
			name:    "several identities and none chosen",
			keyless: true,
			arrange: func(r *rig.Rig, _ *poller.Parts) {
				_ = os.Chmod(r.Identity("one", r.Agent), 0o600)
				_ = os.Chmod(r.Identity("two", r.API.NewAgent()), 0o600)
			},
			want: []string{"warning key"},
		},
		{
			name: "a clock that is ahead",
			arrange: func(_ *rig.Rig, parts *poller.Parts) {
				parts.Clock = func() time.Time { return time.Now().Add(time.Hour) }
			},
			want: []string{"warning clock"},
		},
		{
			name: "an unusable database and a missing hook",
			arrange: func(r *rig.Rig, parts *poller.Parts) {
				r.WriteFile(r.DBPath(), strings.Repeat("not a database\n", 100))
				parts.Settings.OnEvent = []string{filepath.Join(r.UserHome, "missing")}
			},
			want: []string{"fault database", "fault on_event"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			if tt.keyless {
				r = r.Keyless()
			}
			parts := newProcess(t, r)
			if tt.arrange != nil {
				tt.arrange(r, parts)
			}
			checkup := runDoctor(t, parts)

			var got []string
			for _, f := range checkup.Findings {
				if f.Level == keys.OK {
					continue
				}
				got = append(got, string(f.Level)+" "+f.Check)
				if f.Fix == "" {
					t.Errorf("%q has no fix", f.Message)
				}
			}
			if !slices.Equal(got, tt.want) {
				t.Errorf("got %+v, want %q", checkup.Findings, tt.want)
			}
			wantFailed := strings.Contains(strings.Join(tt.want, " "), "fault")
			if checkup.Failed() != wantFailed {
				t.Errorf("Failed() = %v, want %v", checkup.Failed(), wantFailed)
			}
		})
	}
}

// Doctor goes on with the default settings if it cannot read the user's, and those have no on_event.
func TestDoctorDoesNotTurnTheHookOff(t *testing.T) {
	t.Parallel()
	parts := newProcess(t, rig.New(t))
	earlier := poller.HookStarter{Store: parts.Store, Configured: true}
	if err := earlier.Start(); err != nil {
		t.Fatal(err)
	}

	runDoctor(t, parts)

	var cursor *store.Cursor
	err := parts.Store.Read(func(tx *store.Tx) (err error) {
		cursor, err = tx.Cursor("on_event")
		return err
	})
	if err != nil || cursor == nil {
		t.Errorf("the hook's cursor is %v (%v)", cursor, err)
	}
}
