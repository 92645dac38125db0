package engine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"handoffd/internal/action"
	"handoffd/poller"
	"handoffd/store"
)

// A Thread is the id of a Codex conversation. The zero value is none.
type Thread string

// ParseThread returns none for anything but a UUID, since the id goes into a command line.
func ParseThread(text string) Thread {
	id, err := uuid.Parse(text)
	if err != nil {
		return ""
	}
	return Thread(id.String())
}

// HookThread returns the conversation that a start-of-conversation hook's input names. Other hosts
// send the same fields, but only Codex calls its transcript a rollout.
func HookThread(input string) Thread {
	if !strings.HasPrefix(filepath.Base(gjson.Get(input, "transcript_path").Str), "rollout-") {
		return ""
	}
	return ParseThread(gjson.Get(input, "session_id").Str)
}

// Queue has Codex take line as the conversation's next message.
func (t Thread) Queue(ctx context.Context, line string) error {
	ctx, cancel := context.WithTimeout(ctx, store.LeaseLife/2)
	defer cancel()
	cmd := exec.CommandContext(ctx, codexProgram(), "queue", "--thread", string(t), "--message", line)
	if home := codexHome(os.Getenv("PATH")); home != "" {
		cmd.Env = append([]string{"CODEX_HOME=" + home}, os.Environ()...) // in which the last setting wins
	}
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("codex queue: %w: %.300s", err, strings.TrimSpace(string(output)))
	}
	return nil
}

// codexProgram prefers the Codex that started this process, which need not be on PATH. Codex puts its
// codex-path folder there, and the program is beside that.
func codexProgram() string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.Base(dir) != "codex-path" {
			continue
		}
		program, err := exec.LookPath(filepath.Join(filepath.Dir(dir), "bin", "codex"))
		if err == nil && filepath.IsAbs(program) {
			return program
		}
	}
	return "codex"
}

// codexHome returns the home of the Codex that made this PATH, or "". Codex does not pass
// CODEX_HOME on to its servers, but it does put folders from inside that home on their PATH.
func codexHome(searchPath string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		for _, inside := range []string{"/tmp/arg0/", "/packages/app-server-daemon/"} {
			if home, _, found := strings.Cut(dir, filepath.FromSlash(inside)); found {
				return home
			}
		}
	}
	return ""
}

// AwaitThread makes this process the one that the project's next OfferThread is for. Codex names a conversation to
// its server only in tool calls, but names it to the start-of-conversation hook too. Each conversation starts a
// server and then runs the hook, so the hook's id is for the project's newest server.
func (e *Engine) AwaitThread(caller action.Caller) error {
	return e.asAudience(
		e.Store.Write,
		caller,
		func(tx *store.Tx, _ poller.Audience) error { return tx.AwaitThread(caller.Project, e.Session) },
	)
}

// OfferThread passes on the id that Codex gave the hook.
func (e *Engine) OfferThread(caller action.Caller, thread Thread) error {
	return e.Store.Write(func(tx *store.Tx) error { return tx.OfferThread(caller.Project, string(thread)) })
}

// OfferedThread returns the id that was offered to this process, or none.
func (e *Engine) OfferedThread() Thread {
	var offered string
	_ = e.asAudience(e.Store.Read, action.Caller{}, func(tx *store.Tx, _ poller.Audience) (err error) {
		offered, err = tx.OfferedThread(e.Session)
		return err // the watcher reports a failing database
	})
	return ParseThread(offered)
}
