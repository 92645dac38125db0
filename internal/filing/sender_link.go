package filing

import (
	"context"
	"encoding/json"
	"io"
)

// A Link is one end of the two pipes between a caller and its sender.
type Link struct {
	in      io.ReadCloser
	out     io.WriteCloser
	decoder *json.Decoder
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
