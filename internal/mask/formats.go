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
