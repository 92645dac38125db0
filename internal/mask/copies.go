package mask

import (
	"net/url"
	"slices"
	"strings"
)

const (
	minCopy      = 6   // a shorter value occurs by chance
	distinctCopy = 12  // from this length on, a value is a copy even inside a longer word
	maxPiece     = 128 // longer values are sought in pieces, which bounds the work at each offset
)

// A copyFinder finds further copies of secrets, in time that does not depend on how many it holds.
// Its zero value is ready.
type copyFinder struct {
	pieces  map[string]bool
	lengths map[string][]int // the lengths of the pieces that start with these minCopy bytes
}

// add makes c look for secret, both as it is and as a URL would spell it.
func (c *copyFinder) add(secret string) {
	if !distinctive(secret) {
		return
	}
	c.addSpelling(secret)
	c.addSpelling(url.QueryEscape(secret))
	decoded, err := url.PathUnescape(secret)
	if err == nil && distinctive(decoded) {
		c.addSpelling(decoded)
	}
}

// distinctive reports whether another occurrence of secret is the secret again. That is not so for a password such
// as "postgres": masking the word everywhere would damage the text, and give the password away.
func distinctive(secret string) bool {
	if len(secret) < minCopy || strings.Contains(secret, hidden) {
		return false
	}
	return secretLike(window(secret)) || len(secret) >= 14 || len(secret) >= 8 && !pronounceable(secret)
}

func (c *copyFinder) addSpelling(secret string) {
	if c.pieces == nil {
		c.pieces = map[string]bool{}
		c.lengths = map[string][]int{}
	}
	length := min(len(secret), maxPiece)
	for from := 0; from < len(secret); from += length {
		piece := secret[min(from, len(secret)-length):][:length] // the last piece overlaps the one before
		c.pieces[piece] = true
		start := piece[:minCopy]
		if !slices.Contains(c.lengths[start], length) {
			c.lengths[start] = append(c.lengths[start], length)
		}
	}
}

func (c *copyFinder) find(s string) []span {
	if c.pieces == nil {
		return nil
	}
	var found []span
	for from := 0; from+minCopy <= len(s); from++ {
		end := from
		for _, length := range c.lengths[s[from:from+minCopy]] {
			to := from + length
			if to > end && to <= len(s) && c.pieces[s[from:to]] && standsAlone(s, from, to) {
				end = to
			}
		}
		if end > from {
			found = append(found, wholeRunes(s, from, end))
		}
	}
	return found
}

// standsAlone reports whether s[from:to] is more than a chance part of a longer word or number.
func standsAlone(s string, from, to int) bool {
	if to-from >= distinctCopy {
		return true
	}
	endsNumber := classAt(s, from-1) == digit && classAt(s, from) == digit
	return !endsNumber && classAt(s, to)&alnum == 0
}
