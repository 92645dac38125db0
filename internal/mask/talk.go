package mask

import "strings"

// tokenTalk says which token is meant, or what is wrong with it. Unlike the
// states, these words are masked where they could be a weak password.
const tokenTalk = " refresh access csrf jwt mismatch mismatched malformed stale rotated refreshed renewed reused ignored "

var (
	// errorCode lists families, because a bare shape such as ADMIN-2024 is as likely a password.
	errorCode = lazy(`^(?:(?:AADSTS|AADB2C|MSIS|IDX|ORA|TNS|PLS|SQL|PGRST|KRB|HTTP|ERR|ERROR|E)[-_]?\d{3,7}[A-Z]?` +
		`|SQLSTATE(?:[\[=:]\w{5})?|\d\d[A-Z]\d\d|0x[8cC][[:xdigit:]]{7}|E(?:CONN[A-Z]+|ACCES|PERM|NOENT|NOTFOUND|TIMEDOUT|AUTH)` +
		`|(?:[A-Za-z]+[_/-])*(?i:err|error|invalid|expired|denied|failed|unauthorized|unsupported|mismatch|not_found)(?:[_-][A-Za-z]+)*` +
		`|(?:[A-Z][a-z]+)*(?:Invalid|Expired|Denied|Unauthorized|Error|Exception)(?:[A-Z][a-z]+)*)$`)
	// lookup matches code that fetches a credential. Its only literal is a credential's name.
	lookup = lazy(`^(?:(?:self|this|req|request|args|opts|cfg)(?:\.[A-Za-z_]+)+|[A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_]+)*` +
		`[\[(](?::?[a-z_.]*|\\?["'][A-Za-z_-]*(?i:password|passwd|pwd|token|key|secret|authorization)\\?["'])[\])])(?:[\s;,)]|\.[a-z]+\(|$)`)
)

// explains reports whether v, which starts line and follows the name s[from:to]
// and sep, is a diagnosis or a piece of code, and not the credential.
func (sc *scanner) explains(from, to int, sep, v, line string) bool {
	name, before := sc.s[from:to], sc.s[max(0, from-2):from]
	prose := sep[0] == ':' && len(before) == 2 && before[1] == ' ' && (class[before[0]]&alnum != 0 || before[0] == ':') && !strings.Contains(name, "-")
	switch {
	case listed(tokenTalk, v):
		return prose || strings.HasPrefix(line, v) && hasSuffixFold(name, "token") && name != strings.ToUpper(name) &&
			!strings.ContainsAny(before, "?&")
	case prose && errorCode().MatchString(v):
		return true
	}
	// An env line or a query has no space around "=", and no quoted key in its value.
	return (strings.Contains(sep, "= ") || prose || strings.ContainsAny(v, `"'`)) && lookup().MatchString(line)
}
