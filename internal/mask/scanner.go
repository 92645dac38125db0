package mask

import "strings"

// A scanner collects the spans of the secrets in s, in one pass from left to right.
// Its methods whose names start with "hide" and that return a bool report whether they found a secret.
type scanner struct {
	s            string
	found        []span
	done         int     // the scan goes on from here: the end of the furthest secret
	userInfoDone int     // each "@" before this offset has been examined
	command      command // the command on this line, if it is known to take a secret
}

func scan(s string, known []string) []span {
	sc := scanner{s: s}
	for at := 0; at < len(s); at = max(at, sc.done) {
		if classOf(s[at])&wordChar != 0 {
			at = sc.scanWord(at)
			continue
		}
		sc.scanMark(at)
		at++
	}
	for _, secret := range known {
		sc.hideEvery(secret)
	}
	return sc.found
}

// hide records s[from:to] as a secret, and moves the scan past it.
func (sc *scanner) hide(from, to int) {
	sc.record(from, to)
	sc.done = max(sc.done, to)
}

// record is hide for a secret further ahead, when the text before it has yet to be scanned.
func (sc *scanner) record(from, to int) {
	if strings.Trim(sc.s[from:to], "*") != "" {
		sc.found = append(sc.found, span{from: from, to: to})
	}
}

func (sc *scanner) hideEvery(secret string) {
	for at := 0; ; {
		i := strings.Index(sc.s[at:], secret)
		if i < 0 {
			return
		}
		at += i + len(secret)
		sc.hide(at-len(secret), at)
	}
}

// scanMark examines s[at], which is not part of a word.
func (sc *scanner) scanMark(at int) {
	switch sc.s[at] {
	case '@':
		if at >= sc.userInfoDone {
			sc.hideUserInfo(at)
		}
	case '/':
		sc.hidePathKey(at)
	case '?', '&':
		sc.hideQueryKey(at)
	case '\n':
		continued := strings.HasSuffix(strings.TrimSuffix(sc.s[:at], "\r"), `\`)
		if !continued {
			sc.command = command{}
		}
	}
}

// scanWord examines the word that starts at from, and returns its end.
func (sc *scanner) scanWord(from int) int {
	afterEscape := from + escapeLen(sc.s, from)
	to := from
	for ; classAt(sc.s, to)&wordChar != 0; to++ {
		startsPart := to == from || to == afterEscape || classOf(sc.s[to-1]) == joiner
		if startsPart && sc.hideFormat(to) {
			return sc.done
		}
	}
	if from < afterEscape && afterEscape < to && sc.hideIntroduced(afterEscape, to) {
		return to
	}
	sc.hideIntroduced(from, to) // what looked like an escape may be none, as in C:\token
	return to
}

// escapeLen measures the rest of an escape such as \n, \u0022 or %20 at s[at:].
func escapeLen(s string, at int) int {
	before := s[:at]
	switch {
	case endsWithAny(before, "%"):
		return len("20")
	case endsWithAny(before, `\`) && s[at] == 'u':
		return len("u0022")
	case endsWithAny(before, `\`):
		return len("n")
	case endsWithAny(before, "[;") && classOf(s[at]) == digit: // a terminal colour
		return strings.IndexByte(s[at:min(at+4, len(s))], 'm') + 1
	}
	return 0
}

// hideIntroduced hides the secret, if any, that the word s[from:to] introduces.
func (sc *scanner) hideIntroduced(from, to int) bool {
	doneBefore := sc.done
	word := sc.s[from:to]
	if word[0] == '-' && sc.hideFlagValue(from, to) {
		return true
	}
	sc.noteCommand(from, to)
	k := classifyInText(sc.s[:from], word)
	switch {
	case k != notCredential:
		sc.hideNamed(name{kind: k, text: word, from: from, to: to})
	case strings.EqualFold(word, "basic"):
		sc.hideValue(sc.skipSpace(to), randomValue)
	case strings.EqualFold(word, "private"):
		sc.hidePrivateKey(from)
	case strings.EqualFold(word, "by") && hasSuffixFold(sc.s[:from], "identified "):
		sc.hideValue(sc.skipSpace(to), quotedValue)
	case word == "echo" || word == "printf":
		sc.hidePiped(to)
	}
	return sc.done > doneBefore
}

// skip returns the offset after the bytes at s[at:] that are among chars.
func (sc *scanner) skip(at int, chars string) int {
	return at + countLeading(window(sc.s[at:]), 0, chars)
}

func (sc *scanner) skipSpace(at int) int { return sc.skip(at, " \t") }

// skipPrefix returns the offset after prefix if s[at:] starts with it, and otherwise at.
func (sc *scanner) skipPrefix(at int, prefix string) int {
	if strings.HasPrefix(sc.s[at:], prefix) {
		return at + len(prefix)
	}
	return at
}

// before returns the end of s[:at]: as much as a check that may fail can read.
func (sc *scanner) before(at int) string { return sc.s[max(0, at-windowSize):at] }

// chunkBefore returns the part of before(at) that follows its last space or quote.
func (sc *scanner) chunkBefore(at int) string {
	before := sc.before(at)
	return before[strings.LastIndexAny(before, " \t\n\"'`")+1:]
}
