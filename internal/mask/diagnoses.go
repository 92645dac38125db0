package mask

import "strings"

// tokenWords say which token is meant, what it may do, or what is wrong with it.
// Unlike stateWords, they are masked where they could be a weak password.
const tokenWords = " refresh access csrf jwt read write inherit mismatch mismatched malformed stale rotated" +
	" refreshed renewed reused ignored "

// errorCode lists families, because a bare shape such as ADMIN-2024 is as likely a password.
var errorCode = lazyRegexp(`^(?:` +
	`(?:AADSTS|AADB2C|MSIS|IDX|ORA|TNS|PLS|SQL|PGRST|KRB|HTTP|ERR|ERROR|E)[-_]?\d{3,7}[A-Z]?` +
	`|SQLSTATE(?:[\[=:]\w{5})?|\d\d[A-Z]\d\d|0x[8cC][[:xdigit:]]{7}` +
	`|E(?:CONN[A-Z]+|ACCES|PERM|NOENT|NOTFOUND|TIMEDOUT|AUTH)` +
	`|(?:[A-Za-z]+[_/-])*(?i:err|error|invalid|expired|denied|failed|unauthorized|unsupported|mismatch|not_found)` +
	`(?:[_-][A-Za-z]+)*` +
	`|(?:[A-Z][a-z]+)*(?:Invalid|Expired|Denied|Unauthorized|Error|Exception)(?:[A-Z][a-z]+)*)$`)

// isDiagnosis reports whether the value v, with which line starts, says something about the credential.
func (sc *scanner) isDiagnosis(a assignment, line, v string) bool {
	if sc.inProse(a) {
		return listed(tokenWords, v) || errorCode().MatchString(v) || qualifiedName(v)
	}
	if !listed(tokenWords, v) || !strings.HasPrefix(line, v) {
		return false
	}
	inEnvironment := a.name.text == strings.ToUpper(a.name.text)
	inQuery := endsWithAny(sc.s[:a.name.from], "?&")
	return hasSuffixFold(a.name.text, "token") && !inEnvironment && !inQuery
}

// inProse reports whether a is the end of a phrase and a colon, as in "cannot get token: …".
func (sc *scanner) inProse(a assignment) bool {
	before, spaced := strings.CutSuffix(sc.s[:a.name.from], " ")
	afterWord := classAt(before, len(before)-1)&alnum != 0 || strings.HasSuffix(before, ":")
	return a.sep[0] == ':' && spaced && afterWord && !strings.Contains(a.name.text, "-")
}
