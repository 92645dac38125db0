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

// formatIndex finds formats by their first bytes, in lower case. Each of its formats has one prefix.
var formatIndex = sync.OnceValue(func() map[string][]format {
	index := map[string][]format{}
	for _, f := range formats {
		for prefix := range strings.FieldsSeq(f.prefixes) {
			f.prefixes = prefix
			key := strings.ToLower(prefix[:indexedLen])
			index[key] = append(index[key], f)
		}
	}
	return index
})

const indexedLen = 3 // the length of the shortest prefix

// hideFormat hides the well-known token, if any, that starts at s[at:].
func (sc *scanner) hideFormat(at int) bool {
	rest := sc.s[at:]
	if len(rest) < indexedLen {
		return false
	}
	key := appendLower(make([]byte, 0, indexedLen), rest[:indexedLen])
	for _, f := range formatIndex()[string(key)] {
		prefix := rest[:min(len(rest), len(f.prefixes))]
		if !strings.EqualFold(prefix, f.prefixes) || f.matchCase && prefix != f.prefixes {
			continue
		}
		body := rest[len(prefix):]
		if !f.accepts(body[:countLeading(window(body), wordChar, f.extra)]) {
			continue
		}
		body = strings.TrimRight(body[:countLeading(body, wordChar, f.extra)], ".")
		to := at + len(prefix) + len(body)
		if f.keepsPrefix {
			at += len(prefix)
		}
		sc.hide(at, to)
		return true
	}
	return false
}
