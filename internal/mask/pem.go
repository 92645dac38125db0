package mask

import "strings"

var (
	// pemHeader matches what comes before the word PRIVATE in a key's first or last line.
	pemHeader = lazyRegexp(`(?i)(BEGIN|END) [A-Z0-9 ]*$`)
	// pemLine matches a line break, however it is quoted, and captures the line after it: a header or base64.
	pemLine = lazyRegexp(`^(?:[\s>"',]|\\+[nr]|\+ )*` +
		`((?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}|(?:[A-Za-z0-9+/=]|\\/)+)`)
)

const minPEMLine = 16 // only a key's last line is shorter

// hidePrivateKey hides the body of a PEM key around the word PRIVATE at s[at:].
// Either end of the key may have been cut off.
func (sc *scanner) hidePrivateKey(at int) {
	const label = "PRIVATE KEY"
	if !hasSuffixFold(sc.s[:min(len(sc.s), at+len(label))], label) {
		return
	}
	header := pemHeader().FindString(sc.s[max(0, at-24):at])
	switch {
	case startsWithAny(header, "Bb"):
		at = sc.skipPrefix(at+len(label), " BLOCK")
		sc.hideBodyAfter(sc.skip(at, "-"))
	case startsWithAny(header, "Ee"):
		sc.hideBodyBefore(at - len(header))
		sc.done = max(sc.done, at)
	}
}

func (sc *scanner) hideBodyBefore(at int) {
	unread := strings.TrimRight(sc.s[min(sc.done, at):at], "- \r\n")
	from := len(unread)
	for from > 0 && consistsOf(unread[from-1:from], alnum, "+/=\\\r\n") {
		from--
	}
	body := strings.TrimLeft(unread[from:], "\r\n")
	if len(body) >= minPEMLine {
		end := sc.done + len(unread)
		sc.hide(end-len(body), end)
	}
}

func (sc *scanner) hideBodyAfter(at int) {
	from := -1
	for {
		match := pemLine().FindStringSubmatchIndex(sc.s[at:])
		if match == nil {
			break
		}
		line := span{from: at + match[2], to: at + match[3]}
		if !belongsToKey(sc.s[line.from:line.to], window(sc.s[line.to:])) {
			break
		}
		if from < 0 {
			from = line.from
		}
		at = line.to
	}
	if from >= 0 {
		sc.hide(from, at)
	}
}

// belongsToKey tells a line of a key from a word of the sentence that goes on after a key that was cut off.
func belongsToKey(line, after string) bool {
	isLast := strings.HasSuffix(line, "=") || strings.HasPrefix(strings.TrimLeft(after, " \t\r\n\\nr"), "-----")
	return len(line) >= minPEMLine || isLast || secretLike(line) || strings.Contains(line, ":")
}
