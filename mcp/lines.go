package mcp

import (
	"bufio"
	"bytes"
	"errors"
)

const (
	maxMessage = 1 << 20
	// keptTail is how much is kept of the end of a longer line.
	keptTail = 256
)

// readLine returns the next line. Of one over maxMessage it returns the start,
// and separately the end, where some clients put the id.
func readLine(r *bufio.Reader) (line, tail []byte, err error) {
	for {
		chunk, err := r.ReadSlice('\n')
		if tail == nil && len(line)+len(chunk) <= maxMessage+len("\r\n") {
			line = append(line, chunk...)
		} else {
			tail = append(lastBytes(tail), lastBytes(chunk)...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
			return bytes.TrimSpace(line), tail, err
		}
	}
}

func lastBytes(b []byte) []byte { return b[max(0, len(b)-keptTail):] }
