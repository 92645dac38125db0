// Package wire is an MCP client at the level of lines. Unlike an SDK's client it
// sends whatever it is given, hides nothing that comes back and costs next to
// nothing a call, which suits both tests and benchmarks.
package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
)

// The two eras of the protocol.
const (
	Handshake = "2025-11-25" // begins with initialize
	Stateless = "2026-07-28" // every request carries _meta
)

// Options describe the client to the server.
type Options struct {
	Protocol string // default Handshake
	Name     string // default "rig"

	// Elicit, if set, is declared as a capability and answers each elicitation.
	// It gets the request's params and returns the result as JSON. It does not
	// run on the caller's goroutine.
	Elicit func(params gjson.Result) string
}

// Client talks to one server process. It is safe for concurrent use.
type Client struct {
	opts  Options
	hello string // the params of initialize
	meta  string // what each request's _meta holds; empty in the Handshake era

	sending sync.Mutex
	stdin   io.WriteCloser
	partial []byte // the unfinished last line of stdout

	mu      sync.Mutex
	lastID  int64
	pending map[int64]chan string // nil after Hangup
	others  []string
}

// Attach takes over the stdin and stdout of cmd, which must not have started.
// Call Hangup after cmd.Wait.
func Attach(cmd *exec.Cmd, opts Options) (*Client, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	c := &Client{opts: opts, stdin: stdin, pending: map[int64]chan string{}}
	cmd.Stdout = stdout{Client: c}
	version := quote(cmp.Or(opts.Protocol, Handshake))
	capabilities := `{}`
	info := `{"name":` + quote(cmp.Or(opts.Name, "rig")) + `,"version":"1"}`
	if opts.Elicit != nil {
		capabilities = `{"elicitation":{"form":{}}}`
	}
	const about = `"%[1]sprotocolVersion":%[2]s,"%[1]sclientInfo":%[3]s,"%[1]s%[4]s":%[5]s`
	c.hello = "{" + fmt.Sprintf(about, "", version, info, "capabilities", capabilities) + "}"
	if opts.Protocol == Stateless {
		c.meta = fmt.Sprintf(about, "io.modelcontextprotocol/", version, info, "clientCapabilities", capabilities)
	}
	return c, nil
}

func quote(s string) string {
	b, _ := json.Marshal(s)
	return string(b)
}

// Greet opens the session as its era does and returns the server's reply, which
// is empty if the server has ended.
func (c *Client) Greet() string {
	if c.meta != "" {
		return <-c.Start("server/discover", "{}").Reply
	}
	reply := <-c.Start("initialize", c.hello).Reply
	_ = c.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n")
	return reply
}

// Send writes exactly these bytes.
func (c *Client) Send(raw string) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := io.WriteString(c.stdin, raw)
	return err
}

// CloseStdin ends the server's input.
func (c *Client) CloseStdin() { _ = c.stdin.Close() }

// Request is a request that has been sent.
type Request struct {
	ID    int64
	Reply <-chan string // gives the reply's line, or "" once the server has ended without one
}

// Start sends a request. params is a JSON object on one line.
func (c *Client) Start(method, params string) Request {
	reply := make(chan string, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	if c.pending == nil {
		close(reply)
	} else {
		c.pending[id] = reply
	}
	c.mu.Unlock()
	if c.meta != "" {
		if own := gjson.Get(params, "_meta"); own.IsObject() {
			params = params[:own.Index] + Prepend(c.meta, own.Raw) + params[own.Index+len(own.Raw):]
		} else {
			params = Prepend(`"_meta":{`+c.meta+`}`, params)
		}
	}
	// A failed write means that the server is ending, which Hangup reports.
	_ = c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params))
	return Request{ID: id, Reply: reply}
}

// Prepend adds members to the front of a JSON object and leaves its other bytes alone.
func Prepend(members, object string) string {
	if object == "{}" {
		return "{" + members + "}"
	}
	return "{" + members + "," + object[1:]
}

// ToolParams builds the params of tools/call from arguments in JSON.
func ToolParams(name, args string) string {
	return `{"name":` + quote(name) + `,"arguments":` + args + `}`
}

// Others returns every line so far that was not the reply to a Request.
func (c *Client) Others() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.others)
}

// Hangup fails the requests that the ended server left unanswered.
func (c *Client) Hangup() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, reply := range c.pending {
		close(reply)
	}
	c.pending = nil
}

type stdout struct{ *Client }

func (c stdout) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		c.partial = append(c.partial, piece...)
		if end := len(c.partial) - 1; c.partial[end] == '\n' {
			c.receive(string(c.partial[:end]))
			c.partial = c.partial[:0]
		}
	}
	return len(p), nil
}

func (c *Client) receive(line string) {
	id, method := gjson.Get(line, "id"), gjson.Get(line, "method")
	c.mu.Lock()
	defer c.mu.Unlock()
	if reply := c.pending[id.Int()]; reply != nil && id.Type == gjson.Number && !method.Exists() {
		delete(c.pending, id.Int())
		reply <- line
		return
	}
	c.others = append(c.others, line)
	if method.Str == "elicitation/create" && c.opts.Elicit != nil {
		go func() {
			answer := c.opts.Elicit(gjson.Get(line, "params"))
			_ = c.Send(`{"jsonrpc":"2.0","id":` + id.Raw + `,"result":` + answer + "}\n")
		}()
	}
}
