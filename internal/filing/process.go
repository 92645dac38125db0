package filing

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"handoffd/internal/connex"
)

// SenderCommand is the one argument that makes this program a sender.
const SenderCommand = "internal-send"

const (
	startTimeout = 20 * time.Second
	maxSenders   = 32 // so that a flood of filings is not a flood of processes
)

// SenderSettings are the caller's, which its sender uses whatever config.toml says by then.
type SenderSettings struct {
	Home     string
	Timeout  time.Duration
	Schedule string
}

// A SenderStarter starts senders.
type SenderStarter struct {
	version  string
	settings SenderSettings
	running  chan struct{}
}

// NewSenderStarter returns a starter that accepts only senders of this version.
func NewSenderStarter(version string, settings SenderSettings) *SenderStarter {
	return &SenderStarter{version: version, settings: settings, running: make(chan struct{}, maxSenders)}
}

// Start returns the link to a sender that is running, detached and of the right
// version. It keeps key out of the sender's environment.
func (s *SenderStarter) Start(ctx context.Context, key string) (*Link, error) {
	select {
	case s.running <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	cmd, link, err := launch(key)
	if err != nil {
		<-s.running
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		<-s.running
	}()
	if err := s.greet(ctx, link); err != nil {
		_ = cmd.Process.Kill() // it has no job yet
		link.Close()
		return nil, err
	}
	return link, nil
}

func (s *SenderStarter) greet(ctx context.Context, link *Link) error {
	ctx, cancel := connex.WithTimeout(ctx, startTimeout)
	defer cancel()
	var version string
	if err := link.Receive(ctx, &version); err != nil {
		return fmt.Errorf("the installed program did not answer as handoffd %s does: %w", s.version, err)
	}
	if version != s.version {
		return fmt.Errorf("the installed program is now handoffd %.80s, and this one is %s", version, s.version)
	}
	return link.Send(s.settings)
}

// launch makes its own pipes, because Wait would close those of exec.Cmd with a message still unread.
func launch(key string) (*exec.Cmd, *Link, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	stdin, toSender, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	fromSender, stdout, err := os.Pipe()
	if err != nil {
		_ = toSender.Close()
		return nil, nil, err
	}
	defer stdout.Close()
	link := NewLink(fromSender, toSender)
	for i, attributes := range detachments() {
		link.Confined = i > 0
		cmd := exec.Command(program, SenderCommand)
		cmd.Env = environmentWithout(key)
		cmd.Stdin = stdin
		cmd.Stdout = stdout
		cmd.SysProcAttr = attributes
		err = cmd.Start()
		if err == nil {
			return cmd, link, nil
		}
	}
	link.Close()
	return nil, nil, err
}

// environmentWithout leaves out key and any other token. The rest may name a proxy, certificates or a time zone.
func environmentWithout(key string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_TOKEN") || strings.Contains(value, key)
	})
}

// Accept is the other side of Start, for a process that was started with SenderCommand.
func Accept(ctx context.Context, version string) (*Link, SenderSettings, error) {
	signal.Ignore(syscall.SIGPIPE) // the caller may die at any moment
	link := NewLink(os.Stdin, os.Stdout)
	var settings SenderSettings
	if err := link.Send(version); err != nil {
		return nil, settings, err
	}
	err := link.Receive(ctx, &settings)
	return link, settings, err
}

// A Link is one end of the two pipes between a caller and its sender.
type Link struct {
	in      io.ReadCloser
	out     io.WriteCloser
	decoder *json.Decoder

	Confined bool // the sender could not get away from its caller's host, and dies with that
}

// NewLink returns a link that receives from in and sends to out.
func NewLink(in io.ReadCloser, out io.WriteCloser) *Link {
	return &Link{in: in, out: out, decoder: json.NewDecoder(in)}
}

// Send writes one message.
func (l *Link) Send(message any) error { return json.NewEncoder(l.out).Encode(message) }

// Receive reads the next message into the value that message points to. It fails
// when the other end has closed or died. If ctx ends first, the link can only be closed.
func (l *Link) Receive(ctx context.Context, message any) error {
	var text json.RawMessage
	done := make(chan error, 1)
	go func() { done <- l.decoder.Decode(&text) }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return err
		}
		return json.Unmarshal(text, message)
	}
}

// AwaitClose returns when the other end, which has nothing more to say, has closed or died, or when ctx ends.
func (l *Link) AwaitClose(ctx context.Context) { _ = l.Receive(ctx, new(struct{})) }

// Close tells the other end that this one has gone.
func (l *Link) Close() {
	_ = l.out.Close()
	_ = l.in.Close()
}
