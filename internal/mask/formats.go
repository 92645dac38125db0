package mask

import (
	"strings"
	"sync"
)

// A format is a family of tokens that are known by their first characters.
type format struct {
	prefixes    string                 // separated by spaces
	minBody     int                    // the least length after the prefix
	extra       string                 // the body's characters beyond letters, digits, "_" and "-"
	matchCase   bool                   // the prefixes are not rare enough to ignore their case
	keepsPrefix bool                   // the prefix is not part of the secret
	isBody      func(body string) bool // if nil, any body that looks generated will do
}

var formats = [...]format{
	{prefixes: "cxa_ cxo_ knd_", minBody: 6, isBody: isServiceKeyBody},
	{prefixes: "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", minBody: 12, extra: "."},
	{prefixes: "glpat- gldt- glrt- glptt- glcbt- gloas- glsa_ glc_", minBody: 12, extra: "."},
	{prefixes: "xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxp- xoxr- xoxs- xapp-", minBody: 10},
	{prefixes: "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sk-ant- sk-proj- GOCSPX-", minBody: 10, extra: "+/="},
	{prefixes: "sk- sk_ gsk_ xai- pplx- r8_ hf_ npm_ pypi- rubygems_ dckr_pat_ dop_v1_ doo_v1_ dor_v1_", minBody: 20},
	{prefixes: "shpat_ shpss_ shpca_ shppa_ sq0atp- sq0csp- lin_api_ ntn_ sbp_ sb_secret_ figd_ nfp_", minBody: 20},
	{prefixes: "pul- tskey- pscale_tkn_ pscale_pw_ AGE-SECRET-KEY-1 HRKU- pat-na1- pat-eu1- lsv2_", minBody: 20},
	{prefixes: "nvapi- tvly- xkeysib- PMAK- NRAK- pcsk_", minBody: 20},
	{prefixes: "SG. ya29. hvs. hvb. dp.pt. dp.st. sntrys_ sntryu_ ATATT3", minBody: 20, extra: ".=+/", matchCase: true},
	{prefixes: "AIza dapi 1//0", minBody: 30, matchCase: true},
	{prefixes: "key-", minBody: 30, matchCase: true, isBody: keyLike},
	{prefixes: "AKIA ASIA ABIA ACCA", minBody: 16, matchCase: true, isBody: isAWSKeyBody},
	{prefixes: "eyJ", minBody: 10, extra: ".=", matchCase: true, isBody: isJWTBody},
	{prefixes: webhooks, minBody: 16, extra: "/@:", keepsPrefix: true},
}

// webhooks are URLs whose path is the secret, from the last word of the host on.
const webhooks = "slack.com/services/ slack.com/workflows/ slack.com/triggers/ discord.com/api/webhooks/ " +
	"discordapp.com/api/webhooks/ office.com/webhookb2/ zapier.com/hooks/catch/ telegram.org/bot"

// isServiceKeyBody accepts even the start of a ConnexAgents key, but not a name such as __cxa_guard_acquire.
func isServiceKeyBody(body string) bool {
	classes, _ := classChanges(body)
	if classes&digit != 0 || classes&letter == letter || countLeading(body, alnum, "") >= 16 {
		return true
	}
	return classes&joiner == 0 && !pronounceable(body)
}

func isAWSKeyBody(body string) bool { return countLeading(body, upper|digit, "") == 16 }

// isJWTBody tells a JWT from other base64 of JSON, such as a cursor: it has dots, is long, or starts with a header.
func isJWTBody(body string) bool {
	startsWithHeader := strings.HasPrefix(body, "hbGci") || strings.HasPrefix(body, "0eXAi")
	return startsWithHeader || len(body) > 150 || strings.Contains(strings.TrimRight(body, "."), ".")
}

// accepts tells a token's body from a name such as npm_config_registry or a run of x.
func (f *format) accepts(body string) bool {
	if len(body) < f.minBody || strings.Trim(body, "xX._-") == "" {
		return false
	}
	if f.isBody != nil {
		return f.isBody(body)
	}
	return scrambled(body) || countLeading(body, alnum, "") >= max(f.minBody, 16)
}

type prefix struct {
	text   string
	format *format
}

func (p prefix) starts(s string) bool {
	if p.format.matchCase {
		return strings.HasPrefix(s, p.text)
	}
	return len(s) >= len(p.text) && strings.EqualFold(s[:len(p.text)], p.text)
}

// A prefixIndex finds prefixes by their first bytes, in lower case.
type prefixIndex map[[3]byte][]prefix

func indexKey(s string) [3]byte { return [3]byte{toLower(s[0]), toLower(s[1]), toLower(s[2])} }

var formatIndex = sync.OnceValue(func() prefixIndex {
	index := prefixIndex{}
	for i := range formats {
		for text := range strings.FieldsSeq(formats[i].prefixes) {
			key := indexKey(text)
			index[key] = append(index[key], prefix{text: text, format: &formats[i]})
		}
	}
	return index
})

// hideFormat hides the well-known token, if any, that starts at s[at:].
func (sc *scanner) hideFormat(at int) bool {
	const shortestToken = 10
	rest := sc.s[at:]
	if len(rest) < shortestToken {
		return false
	}
	for _, p := range formatIndex()[indexKey(rest)] {
		if !p.starts(rest) {
			continue
		}
		body := rest[len(p.text):]
		if !p.format.accepts(body[:countLeading(window(body), wordChar, p.format.extra)]) {
			continue
		}
		body = strings.TrimRight(body[:countLeading(body, wordChar, p.format.extra)], ".")
		to := at + len(p.text) + len(body)
		if p.format.keepsPrefix {
			at += len(p.text)
		}
		sc.hide(at, to)
		return true
	}
	return false
}
