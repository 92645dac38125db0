package mask

import (
	"strings"
	"sync"
)

// A format is a family of tokens that are known by their first characters.
type format struct {
	prefixes string // separated by spaces; letter case is ignored unless exact
	min      int    // the least length after the prefix
	extra    string // characters beyond letters, digits, "_" and "-"
	exact    bool   // the prefix alone is not rare enough to ignore its case
}

var formats = [...]format{
	{prefixes: "cxa_ cxo_ knd_", min: 8},
	{prefixes: "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- gloas- glsa_ glc_", min: 12, extra: "."},
	{prefixes: "xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxp- xoxr- xoxs- xapp-", min: 10},
	{prefixes: "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sk-ant- sk-proj- GOCSPX-", min: 10, extra: "+/="},
	{prefixes: "sk- sk_ gsk_ xai- pplx- r8_ hf_ npm_ pypi- rubygems_ dckr_pat_ dop_v1_ doo_v1_ dor_v1_ nvapi- tvly-", min: 20},
	{prefixes: "shpat_ shpss_ shpca_ shppa_ sq0atp- sq0csp- lin_api_ ntn_ sbp_ sb_secret_ figd_ nfp_ xkeysib- PMAK- NRAK-", min: 20},
	{prefixes: "pul- tskey- pscale_tkn_ pscale_pw_ AGE-SECRET-KEY-1 HRKU- pat-na1- pat-eu1- lsv2_ pcsk_", min: 20},
	{prefixes: "SG. ya29. hvs. hvb. dp.pt. dp.st. sntrys_ sntryu_ ATATT3", min: 20, extra: ".=+/", exact: true},
	{prefixes: "AIza dapi key- 1//0", min: 30, exact: true},
	{prefixes: "AKIA ASIA ABIA ACCA", min: 16, exact: true},
	{prefixes: "eyJ", min: 10, extra: ".=", exact: true},
}

// webhooks are URLs whose path is the secret, from the last word of the host on.
const webhooks = "slack.com/services/ slack.com/workflows/ slack.com/triggers/ discord.com/api/webhooks/ " +
	"discordapp.com/api/webhooks/ office.com/webhookb2/ zapier.com/hooks/catch/ telegram.org/bot"

type prefix struct {
	text string
	*format
	keep bool // the prefix is not part of the secret
}

// A prefixIndex finds prefixes by a hash of their first three bytes.
type prefixIndex [1024][]prefix

func slot(s string) int { return (int(s[0]|0x20)*961 + int(s[1]|0x20)*31 + int(s[2]|0x20)) % 1024 }

func (x *prefixIndex) mayStart(s string) bool { return len(s) >= 12 && x[slot(s)] != nil }

var formatIndex = sync.OnceValue(func() *prefixIndex {
	x := new(prefixIndex)
	add := func(f *format, keep bool) {
		for p := range strings.FieldsSeq(f.prefixes) {
			x[slot(p)] = append(x[slot(p)], prefix{p, f, keep})
		}
	}
	for i := range formats {
		add(&formats[i], false)
	}
	add(&format{prefixes: webhooks, min: 16, extra: "/@:"}, true)
	return x
})

// format hides the well-known token, if any, that starts at s[at:].
func (sc *scanner) format(at int, index *prefixIndex) bool {
	s := sc.s[at:]
	for _, p := range index[slot(s)] {
		n := len(p.text)
		if len(s) < n+p.min || s[:n] != p.text && (p.exact || !strings.EqualFold(s[:n], p.text)) {
			continue
		}
		if body := window(s[n:]); !p.accepts(body[:run(body, word, p.extra)]) {
			continue
		}
		end := len(strings.TrimRight(s[:n+run(s[n:], word, p.extra)], "."))
		sc.hide(at+n*btoi(p.keep), at+end)
		return true
	}
	return false
}

// accepts tells a token's body from a name such as npm_config_registry or a run of x.
func (p prefix) accepts(body string) bool {
	if len(body) < p.min || strings.Trim(body, "xX._-") == "" {
		return false
	}
	switch {
	case p.text == "eyJ": // base64 of a JSON object: a JWT has dots or names its algorithm, a cursor does not
		return strings.Contains(strings.TrimRight(body, "."), ".") || len(body) > 150 ||
			strings.HasPrefix(body, "hbGci") || strings.HasPrefix(body, "0eXAi")
	case p.min == 16 && p.exact:
		return run(body, upper|digit, "") == 16
	case p.text == "key-" && uuid().MatchString(body):
		return false
	}
	return scrambled(body) || run(body, alnum, "") >= max(p.min, 16)
}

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

// userInfo hides the password of each URL or connection string in the run of
// characters around the "@" at s[at].
func (sc *scanner) userInfo(at int) {
	const stops = " \t\r\n\"`"
	from := sc.urlDone + strings.LastIndexAny(sc.s[sc.urlDone:at], stops) + 1
	sc.urlDone = len(sc.s)
	if n := strings.IndexAny(sc.s[at:], stops); n >= 0 {
		sc.urlDone = at + n
	}
	chunk, mark := sc.s[from:sc.urlDone], "://"
	if strings.Contains(chunk, `:\/\/`) {
		mark = `:\/\/`
	}
	first := true
	for part := range strings.SplitSeq(chunk, mark) {
		sc.authority(from, part, !first)
		from, first = from+len(part)+len(mark), false
	}
}

// authority examines "user:password@host/…". The password may hold "@" or "/" unescaped.
func (sc *scanner) authority(at int, s string, isURL bool) {
	end := strings.IndexByte(s, '@')
	if colon := strings.IndexByte(s, ':'); colon > end && run(s, word, "@.+") == colon && strings.Contains(s[colon:], "@") {
		end = colon + strings.IndexByte(s[colon:], '@') // the user is an e-mail address
	}
	if end < 0 {
		return
	}
	host, _, _ := strings.Cut(s[end:], "/")
	host, _, _ = strings.Cut(host, "?")
	end += strings.LastIndexByte(host, '@')
	user, pass, _ := strings.Cut(s[:end], ":")
	port := run(pass, digit, "")
	switch {
	case isURL && (strings.ContainsAny(user, "/?#[") || port > 0 && port < min(6, len(pass)) && strings.IndexByte("/?", pass[port]) >= 0):
		return // the "@" is in the path or the query
	case !isURL && !strings.HasPrefix(s[end:], "@tcp(") && !strings.HasPrefix(s[end:], "@unix(") &&
		(!secretLike(window(pass)) || hasSuffixFold(user, "mailto") || strings.HasPrefix(s[end:], "@sha256") || !strings.ContainsAny(s[end:], ":/")):
		return
	}
	if isURL && random(user) {
		sc.hide(at, at+len(user))
	}
	if !placeholder(pass) {
		sc.hide(at+end-len(pass), at+end)
	}
}
