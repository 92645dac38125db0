package audit

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
)

const erasedOpen, erasedClose = `{"erased":"`, `"}`

// Tombstone returns what replaces a detail when it is erased.
func Tombstone(detail []byte) string { return erasedOpen + Digest(detail) + erasedClose }

// Erased reports whether e's detail is a Tombstone. No other detail has that form.
func (e *Event) Erased() bool {
	return len(e.Detail) == len(erasedOpen)+len(Genesis)+len(erasedClose) &&
		bytes.HasPrefix(e.Detail, []byte(erasedOpen)) && bytes.HasSuffix(e.Detail, []byte(erasedClose))
}

// DetailDigest returns the digest of e's detail as it was first stored.
func (e *Event) DetailDigest() string {
	if e.Erased() {
		return string(e.Detail[len(erasedOpen):][:len(Genesis)])
	}
	return Digest(e.Detail)
}

// ParseCheckpoint reads SEQ:HASH, ignoring letter case, spaces and a byte order mark.
func ParseCheckpoint(text string) (Checkpoint, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	text = strings.Join(strings.Fields(text), "")
	digits, hash, _ := strings.Cut(strings.ToLower(text), ":")
	seq, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || len(hash) != len(Genesis) || strings.Trim(hash, "0123456789abcdef") != "" {
		return Checkpoint{}, errors.New("must be SEQ:HASH, a number and 64 hex digits, " +
			"as `handoffd audit checkpoint` prints it")
	}
	return Checkpoint{Seq: int64(seq), Hash: hash}, nil
}
