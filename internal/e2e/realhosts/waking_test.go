package realhosts

import (
	"slices"
	"strings"
	"testing"

	"handoffd/fakeapi"
	"handoffd/internal/testkit/realhost"
	"handoffd/internal/testkit/rig"
)

const deliveryLine = "handoffd: h1 is delivered, and it is your turn."

// deliverAndAwaitWork delivers h1 to an idle conversation, which must then check it with no word from the user.
func deliverAndAwaitWork(t *testing.T, m *realhost.Machine, host *rig.Terminal) {
	t.Helper()
	check := rig.Args{"handoff_id": "h1", "criterion": 1, "passed": true, "evidence": "200 OK"}
	m.Model.Then(realhost.Call{Tool: "record_check", Args: check})
	m.API.Advance(m.API.Handoffs()[0].ID, fakeapi.Delivered)
	m.Await(host.Process, "the agent's check", func() bool { return m.Int("SELECT count(*) FROM checks") == 1 })

	requests := m.Model.Requests()
	conversation := requests[len(requests)-1].Raw
	if n := strings.Count(conversation, deliveryLine); n != 1 {
		t.Errorf("the model was told of the delivery %d times:\n%s", n, conversation)
	}
}

func TestDeliveryWakesAnIdleConversation(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.ClaudeCode, realhost.Codex}, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		m.Config("schedule = '@every 1s'")
		host := m.Open(fileNeed(1))
		m.Trust(host)
		m.AwaitIdle(host)
		deliverAndAwaitWork(t, m, host)
	})
}

func TestDeliveryWakesAConversationThatHasCalledNoTool(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.Codex}, func(t *testing.T, m *realhost.Machine) {
		m.Setup()
		m.Config("schedule = '@every 1s'")
		summary := rig.Need(1)["gap_summary"].(string)
		m.Finish(m.Launch(m.Program("handoffd", "file", "--summary", summary, "--criterion", "200", "--deadline", "2d"))).OK()
		host := m.Open()
		m.Trust(host)
		m.AwaitIdle(host)
		deliverAndAwaitWork(t, m, host)
	})
}

func TestWakeEndsWhenClaudeCodeIsKilled(t *testing.T) {
	realhost.Each(t, []realhost.Host{realhost.ClaudeCode}, func(_ *testing.T, m *realhost.Machine) {
		waking := func() bool { return slices.ContainsFunc(m.Processes(), isWaker) }
		m.Setup()
		host := m.Open()
		m.Await(host.Process, "the monitor", waking)
		host.Kill()
		m.Until("the monitor to end", func() bool { return !waking() })
	})
}

func isWaker(pid int) bool { return slices.Contains(rig.ProcessStrings(pid, "cmdline"), "wake") }
