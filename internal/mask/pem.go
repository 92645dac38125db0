package mask

import "strings"

var pemHeader = lazy(`(?i)(BEGIN|END) [A-Z0-9 ]*$`)

// privateKey hides the body of a PEM key around the word PRIVATE at s[at:].
// Either end of the key may have been cut off.
func (sc *scanner) privateKey(at int) {
	const label = "PRIVATE KEY"
	if !hasSuffixFold(sc.s[:min(len(sc.s), at+len(label))], label) {
		return
	}
	before := sc.s[max(0, at-24):at]
	header := pemHeader().FindString(before)
	if header == "" {
		return
	}
	if header[0]|0x20 == 'b' {
		at += len(label)
		at += len(" BLOCK") * btoi(strings.HasPrefix(sc.s[at:], " BLOCK"))
		sc.pemBody(at + run(sc.s[at:], 0, "-"))
		return
	}
	lead := strings.TrimRight(sc.s[min(sc.done, at-len(header)):at-len(header)], "- \r\n")
	from := len(lead)
	for from > 0 && run(lead[from-1:from], alnum, "+/=\\\r\n") == 1 {
		from--
	}
	if body := strings.TrimLeft(lead[from:], "\r\n"); len(body) >= 16 {
		sc.hide(sc.done+len(lead)-len(body), sc.done+len(lead))
	}
	sc.done = max(sc.done, at)
}

// pemLine is one line of a key with the break before it: a header or base64.
var pemLine = lazy(`^((?:[\s>"',]|\\+[nr]|\+ )*)((?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}|(?:[A-Za-z0-9+/=]|\\/)+)`)

func (sc *scanner) pemBody(at int) {
	from, to := -1, at
	for {
		m := pemLine().FindStringSubmatchIndex(sc.s[to:])
		if m == nil {
			break
		}
		line, after := sc.s[to+m[4]:to+m[5]], window(sc.s[to+m[5]:])
		last := strings.HasPrefix(strings.TrimLeft(after, " \t\r\n\\nr"), "-----")
		if len(line) < 16 && !last && !secretLike(line) && !strings.HasSuffix(line, "=") && !strings.Contains(line, ":") {
			break // a word of the sentence that goes on
		}
		if from < 0 {
			from = to + m[4]
		}
		to += m[5]
	}
	if from >= 0 {
		sc.hide(from, to)
	}
}
