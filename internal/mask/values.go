package mask

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Classes of ASCII bytes.
const (
	digit = 1 << iota
	upper
	lower
	joiner
	alnum = digit | upper | lower
	word  = alnum | joiner
)

var class = [256]uint8{
	'0': digit, '1': digit, '2': digit, '3': digit, '4': digit, '5': digit, '6': digit, '7': digit, '8': digit,
	'9': digit,
	'A': upper, 'B': upper, 'C': upper, 'D': upper, 'E': upper, 'F': upper, 'G': upper, 'H': upper, 'I': upper,
	'J': upper, 'K': upper, 'L': upper, 'M': upper, 'N': upper, 'O': upper, 'P': upper, 'Q': upper, 'R': upper,
	'S': upper, 'T': upper, 'U': upper, 'V': upper, 'W': upper, 'X': upper, 'Y': upper, 'Z': upper,
	'a': lower, 'b': lower, 'c': lower, 'd': lower, 'e': lower, 'f': lower, 'g': lower, 'h': lower, 'i': lower,
	'j': lower, 'k': lower, 'l': lower, 'm': lower, 'n': lower, 'o': lower, 'p': lower, 'q': lower, 'r': lower,
	's': lower, 't': lower, 'u': lower, 'v': lower, 'w': lower, 'x': lower, 'y': lower, 'z': lower,
	'_': joiner, '-': joiner,
}

// run counts the leading bytes of s that are in classes or in extra.
func run(s string, classes uint8, extra string) int {
	for i := range len(s) {
		if class[s[i]]&classes == 0 && strings.IndexByte(extra, s[i]) < 0 {
			return i
		}
	}
	return len(s)
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// listed reports whether w, in any case, is in list, which has a space on each side of each word.
func listed(list, w string) bool {
	var buf [32]byte
	if w == "" || len(w) > len(buf)-2 {
		return false
	}
	b := append(buf[:0], ' ')
	for _, c := range []byte(w) {
		if class[c] == upper {
			c += 'a' - 'A'
		}
		b = append(b, c)
	}
	return strings.Contains(list, string(append(b, ' ')))
}

// states are what people write in a credential's place to talk about it.
const states = " null nil none undefined true false yes no on off empty blank unset set missing required optional" +
	" invalid valid expired revoked unknown wrong incorrect bad ok error timeout denied refused rejected failed" +
	" forbidden unauthorized absent present hidden masked redacted filtered removed omitted unchanged enabled disabled" +
	" string str int bool bearer basic token include omit same-origin n/a todo tbd not fails password pass secret" +
	" inconnu inconnue vide manquant manquante invalide requis obligatoire aucun expiré refusé oublié masqué "

var (
	reference = lazy(`^(?:\$[A-Z_][A-Z0-9_]*|\$[a-z_]+(?:[A-Z][a-z]+)*|\$env:\w+|\$\{\{.*|\$\{[\w.]+\}?|\$\(.*` +
		`|\{\{.*|#?\{[A-Za-z_.]*\}?|%\w+%|%[sqv]|<[\pL _.'-]*>?|\[[\pL _-]*\]?|(?:\w{1,8}[_-]){0,2}(?:[*.…•]+|[xX]{3,})` +
		`|(?i:(?:your|votre)[_ -][a-z_ -]+|[a-z_-]+[_-]here)|[A-Z_]*(?:TOKEN|KEY|SECRET|_PASSWORD)` +
		`|(?:process\.env|os\.environ|os\.[gG]etenv|System\.getenv|secrets|settings|config)[.(\[].*` +
		`|(?:~|\.{0,2})(?:/[a-z_.-]+\d?)+/?|/(?:home|Users|run|etc|var|tmp|work)/.*` +
		`|(?i:must|is required|is invalid|is too|can't be|cannot be|this field|doit) .*)$`)
	jargon = lazy(`(?i)^(?:(?:oauth|sha|md|base|utf|aes|rsa?|hs|es|ps|ed|x|pkcs|argon|pbkdf|rfc|iso|tls|http|ipv|v|auth|s|ec|k)` +
		`[-.]?\d[\d.]{0,4}(?:id|s|sum|url|mb4)?(?:-[a-z-]{3,})?|\d{1,4}[a-z]{1,2}|\d+-[a-z-]+|\d{4}-\d\d-\d\d[\dTZ:.+-]*|[a-z]+://.*|(?-i:/[a-z0-9/._{}-]+(?:\?.*)?)|[a-z_.]+\([a-z_.]*)$`)
	uuid = lazy(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// placeholder reports whether v stands for a secret or describes one.
func placeholder(v string) bool {
	v = window(strings.TrimSpace(v))
	// Some people keep a placeholder's brackets around the real thing.
	return v == "" || listed(states, v) || reference().MatchString(v) && (strings.IndexByte("<[{", v[0]) < 0 || !random(strings.Trim(v, "<>[]{}")))
}

// shape returns the classes in v, and how often it changes class in a way
// that words, even camelCase ones, seldom do.
func shape(v string) (classes uint8, changes int) {
	var prev uint8
	for i := range len(v) {
		c := class[v[i]]
		if c != prev && c&alnum != 0 && prev&alnum != 0 && (prev != upper || c != lower) {
			changes++
		}
		classes, prev = classes|c, c
	}
	return classes, changes
}

// scrambled reports whether v reads as generated characters and not as words.
func scrambled(v string) bool {
	classes, changes := shape(v)
	if classes&digit != 0 {
		return changes >= 3 || changes > 0 && run(v, alnum, "") >= 16
	}
	if classes&lower == 0 || classes&upper == 0 {
		return run(v, alnum, "") >= 24
	}
	capitals := 0
	for i := range len(v) {
		if class[v[i]] == upper {
			capitals++
		}
	}
	return changes >= 2 && capitals*4 >= len(v)
}

// random reports whether v is long and scrambled enough to be a key on little other evidence.
func random(v string) bool {
	v = window(v)
	return len(v) >= 16 && run(v, word, "+/=.%~:") == len(v) && scrambled(v) && !uuid().MatchString(v) && !jargon().MatchString(v)
}

// secretLike reports whether v, met in a sentence, is a password more than a word.
func secretLike(v string) bool {
	if len(v) < 6 {
		return false
	}
	classes, changes := shape(v)
	mixed := classes&digit != 0 && (changes > 0 || run(v, digit, "") == len(v)) ||
		classes&(upper|lower) != 0 && strings.ContainsAny(v[1:len(v)-1], "!#$%^&*+") ||
		classes&digit != 0 && classes&upper != 0 && classes&lower != 0
	return (mixed || scrambled(v)) && !jargon().MatchString(v) && !placeholder(v)
}

// quoted returns the bounds of the contents of the quotation that starts s.
// The quotes may be escaped, as in JSON within JSON. If there is no
// quotation from is 0; if it is not closed on its line, to is 0.
func quoted(s string) (from, to int) {
	depth := run(s[:min(len(s), 8)], 0, `\`)
	for _, q := range [...][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"«", "»"}, {"&quot;", "&quot;"}, {"%22", "%22"}} {
		if !strings.HasPrefix(s[depth:], q[0]) {
			continue
		}
		from = depth + len(q[0])
		for i, slashes := from, 0; i < len(s) && s[i] != '\n'; i++ {
			if s[i] == q[1][0] && slashes%(2*depth+2) == depth && strings.HasPrefix(s[i:], q[1]) {
				return from, i - depth
			}
			if slashes++; s[i] != '\\' {
				slashes = 0
			}
			if q[0] != q[1] && strings.HasPrefix(s[i:], q[0]) {
				break
			}
		}
		break
	}
	return from, 0
}

// bare returns the unquoted value that starts s, without closing punctuation.
// Passwords hold punctuation too, so a mark ends it only where syntax would.
func bare(s string) string {
	end := 0
	for end < len(s) && !endsValue(s[end:]) {
		end++
	}
	return strings.TrimRight(s[:end], ".,;:)]}>")
}

func endsValue(s string) bool {
	switch c := s[0]; c {
	case '"', '\'', '`':
		return run(s[1:min(len(s), 2)], alnum, "") == 0
	case '&', ';', ',':
		rest := s[1:min(len(s), 40)]
		n := run(rest, word, "[]. ")
		return rest == "" || rest[0] == '"' || rest[0] == '&' || n > 0 && strings.HasPrefix(rest[n:], "=")
	case '\\':
		rest := strings.TrimLeft(s[:min(len(s), 9)], `\`)
		return rest == "" || strings.IndexByte("nr\"' \r\n", rest[0]) >= 0
	case '<':
		return strings.HasPrefix(s, "</")
	default:
		if c < utf8.RuneSelf || !utf8.RuneStart(c) {
			return c <= ' '
		}
		r, _ := utf8.DecodeRuneInString(s)
		return unicode.IsSpace(r) || strings.ContainsRune("»”。，、）", r)
	}
}

// value hides the quoted or bare value at s[at:] if secret says so of its start.
func (sc *scanner) value(at int, secret func(v string, quoted bool) bool) bool {
	from, to := quoted(sc.s[at:])
	if to > 0 {
		v := strings.TrimSpace(sc.s[at+from : at+to])
		// A plain quote before a space closes something else: -H 'Token: ' -d 'x'.
		if v == "" || sc.s[at+from] == ' ' && sc.s[at] < utf8.RuneSelf || !secret(window(v), true) {
			return false
		}
		at += from + strings.Index(sc.s[at+from:], v)
		sc.hide(at, at+len(v))
		return true
	}
	at += from
	if v := bare(window(sc.s[at:])); v == "" || !secret(v, false) {
		return false
	}
	sc.hide(at, at+len(bare(sc.s[at:])))
	return true
}

func anyValue(v string, _ bool) bool         { return !placeholder(v) }
func secretValue(v string, _ bool) bool      { return secretLike(v) }
func randomValue(v string, _ bool) bool      { return random(v) }
func quotedValue(v string, quoted bool) bool { return quoted && !placeholder(v) }
