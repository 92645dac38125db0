package keys_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/keys"
	"handoffd/internal/mask"
	"handoffd/internal/testkit/rig"
	"handoffd/store"
)

func installation(t *testing.T, r *rig.Rig) keys.Installation {
	t.Helper()
	settings, err := config.Load(r.Getenv, nil)
	if err != nil {
		t.Fatal(err)
	}
	masker := mask.New()
	db := store.New(settings.Database())
	client := connex.New(settings.Timeout, "test", masker)
	t.Cleanup(func() {
		client.Close()
		_ = db.Close()
	})
	return keys.Installation{
		Settings: settings,
		Store:    db,
		Client:   client,
		Keys:     account.NewKeys(settings, db, client, masker),
		Masker:   masker,
		Log:      slog.New(slog.DiscardHandler),
		Now:      time.Now,
	}
}

func TestEachProblemIsOneFindingWithAFix(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name    string
		keyless bool
		arrange func(*rig.Rig, *keys.Installation)
		want    []string // the findings that are not ok
	}{
		{name: "nothing wrong"},
		{name: "no key", keyless: true, want: []string{"fault key"}},
		{
			name:    "a revoked key",
			arrange: func(r *rig.Rig, _ *keys.Installation) { r.API.Revoke(r.Agent) },
			want:    []string{"fault key"},
		},
		{
			name:    "several identities and none chosen",
			keyless: true,
			arrange: func(r *rig.Rig, _ *keys.Installation) {
				_ = os.Chmod(r.Identity("one", r.Agent), 0o600)
				_ = os.Chmod(r.Identity("two", r.API.NewAgent()), 0o600)
			},
			want: []string{"warning key"},
		},
		{
			name: "a clock that is ahead",
			arrange: func(_ *rig.Rig, in *keys.Installation) {
				in.Now = func() time.Time { return time.Now().Add(time.Hour) }
			},
			want: []string{"warning clock"},
		},
		{
			name: "an unusable database and a missing hook",
			arrange: func(r *rig.Rig, in *keys.Installation) {
				in.StorageFailure = errcode.New(errcode.StorageUnavailable, "Free some space.", "the disk is full")
				in.Settings.OnEvent = []string{filepath.Join(r.UserHome, "missing")}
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
			in := installation(t, r)
			if tt.arrange != nil {
				tt.arrange(r, &in)
			}
			checkup := keys.Run(t.Context(), in)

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
