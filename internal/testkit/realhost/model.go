package realhost

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"handoffd/internal/testkit/rig"
)

const (
	// prompt is what the user says first.
	prompt = "Carry on."
	// lastWord ends each of the model's turns. Its letters are rare, because hosts do not redraw a letter that is
	// in its place already.
	lastWord = "QZXJQ"

	// The model's ids start with one of these, so that a result shows what it answers.
	callPrefix   = "call_"
	searchPrefix = "search_"
)

// A Call is a call of one of handoffd's tools.
type Call struct {
	Tool string
	Args rig.Args
}

// A Model makes a script's calls one after another, and then ends its turn. It reads its place in the script from
// each request, so a host's retries and side requests do not disturb it.
type Model struct {
	URL string

	mu       sync.Mutex
	script   []Call
	requests []gjson.Result // of the current conversation
}

func startModel(t *testing.T) *Model {
	m := &Model{}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

func (m *Model) restart(script []Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
	m.requests = nil
}

// Then adds calls, which the model makes when it next has the turn.
func (m *Model) Then(calls ...Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = slices.Concat(m.script, calls)
}

// Requests returns the bodies that the host has sent in this conversation.
func (m *Model) Requests() []gjson.Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Saw reports whether the host has put text before the model in this conversation.
func (m *Model) Saw(text string) bool {
	return slices.ContainsFunc(m.Requests(), func(body gjson.Result) bool {
		return strings.Contains(allText(body), text)
	})
}

// Results returns what the model has been given for each of its calls so far.
func (m *Model) Results() (longest []string) {
	for _, body := range m.Requests() {
		if results := resultsIn(body, callPrefix); len(results) >= len(longest) {
			longest = results
		}
	}
	return longest
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body := gjson.ParseBytes(raw)
	path := strings.ToLower(r.URL.Path)
	switch {
	case strings.HasSuffix(path, "tokens"):
		writeJSON(w, `{"input_tokens":1,"totalTokens":1}`)
	case strings.HasSuffix(path, "/messages"):
		writeMessages(w, body, m.decide(body))
	case strings.HasSuffix(path, "/responses"):
		writeResponses(w, m.decide(body))
	case strings.HasSuffix(path, "/chat/completions"):
		writeChat(w, body, m.decide(body))
	case strings.HasSuffix(path, "generatecontent"):
		writeGenerated(w, strings.Contains(path, ":stream"), m.decide(body))
	default:
		http.NotFound(w, r)
	}
}

// A move is the model's answer to one request: a call of a tool, or with no tool the end of its turn.
type move struct {
	id        string
	tool      string // as the host names it
	namespace string
	args      string // JSON
}

// decide records a request and answers it. It searches once for a tool that the host holds back.
func (m *Model) decide(body gjson.Result) move {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, body)
	serial := fmt.Sprint(len(m.requests))
	made := len(resultsIn(body, callPrefix))
	if made >= len(m.script) {
		return move{id: serial}
	}
	call := m.script[made]
	if name, namespace := offeredTool(body, call.Tool); name != "" {
		args := "{}"
		if call.Args != nil {
			args = encode(call.Args)
		}
		return move{id: callPrefix + serial, tool: name, namespace: namespace, args: args}
	}
	search := searchTool(body)
	if search == "" || len(resultsIn(body, searchPrefix)) > made {
		return move{id: serial}
	}
	return move{id: searchPrefix + serial, tool: search, args: encode(rig.Args{"query": call.Tool})}
}
