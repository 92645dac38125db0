package mask

import (
	"slices"
	"strings"
)

// A kind says what a name promises about the value that follows it. The order is one of growing certainty.
type kind int

const (
	notCredential kind = iota
	queryOnly          // a credential in a URL's query, if its value looks random
	doubtful           // a credential if its value looks random
	token              // a credential, and also an everyday word
	password
	authorization
	cookie
)

// A nameRule gives a kind to names, which it lists in lower case and without joiners.
type nameRule struct {
	kind    kind
	endings []string
	whole   []string
}

// nameRules are tried in order, so exceptions come first.
var nameRules = []nameRule{
	{kind: notCredential, endings: []string{
		"pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "synctoken", "idempotencytoken",
		"cursortoken", "idempotencykey", "publickey", "pubkey", "primarykey", "foreignkey", "cachekey",
		"partitionkey", "sortkey", "objectkey", "dedupkey", "dedupekey", "routingkey", "issuekey", "projectkey",
		"hostkey", "websocketkey", "existingsecret", "pullsecret", "tlssecret",
	}},
	{
		kind:    password,
		endings: []string{"password", "passwd", "passphrase", "passcode", "motdepasse", "passwort", "pwd"},
		whole:   []string{"mdp", "pw"},
	},
	{
		kind: token,
		endings: []string{
			"token", "secret", "secretkeybase", "storepass", "keypass", "apikey", "secretkey", "accesskey",
			"privatekey", "accountkey", "signingkey", "encryptionkey", "masterkey", "subscriptionkey", "licensekey",
			"authkey", "appkey", "clientkey", "sharedkey", "functionskey", "servicekey",
		},
		whole: []string{"jeton", "sshpass", "requirepass"},
	},
	{kind: authorization, endings: []string{"authorization"}, whole: []string{"authorisation"}},
	{kind: cookie, whole: []string{"cookie", "setcookie", "httpcookie"}},
	{
		kind: doubtful,
		endings: []string{
			"key", "auth", "credential", "credentials", "signature", "sessid", "jsessionid", "jwt", "bearer",
			"codeverifier",
		},
		whole: []string{"pat"},
	},
	{kind: queryOnly, whole: []string{"sig", "code", "sid", "session", "sessionid", "appid"}},
}

// classify judges a name by its ending, whatever its case and joiners.
func classify(name string) kind {
	name = strings.TrimRight(name, "0123456789_ ")
	if len(name) < 2 {
		return notCredential
	}
	// Most words stop here, on their last two letters.
	switch string([]byte{toLower(name[len(name)-2]), toLower(name[len(name)-1])}) {
	case "rd", "wd", "pw", "ss", "se", "dp", "de", "et", "en", "on", "ey", "ie", "th", "al", "ls", "ig", "re", "id",
		"wt", "at", "er", "rt":
		return classifySingular(name)
	case "ns", "ts", "ds", "ys":
		if classifySingular(name[:len(name)-1]) >= token { // "tokens" may be a list of them, or a count
			return doubtful
		}
	}
	return notCredential
}

func classifySingular(name string) kind {
	var buf [32]byte
	at := len(buf)
	for i := len(name) - 1; i >= 0 && at > 0; i-- {
		if classOf(name[i])&alnum != 0 {
			at--
			buf[at] = toLower(name[i])
		}
	}
	flat := string(buf[at:])
	for _, rule := range nameRules {
		if rule.matches(flat) {
			return rule.kind
		}
	}
	if endsInWordPass(name) {
		return token
	}
	return notCredential
}

func (r nameRule) matches(flat string) bool {
	for _, ending := range r.endings {
		if strings.HasSuffix(flat, ending) {
			return true
		}
	}
	return slices.Contains(r.whole, flat)
}

// endsInWordPass tells DB_PASS and dbPass from bypass.
func endsInWordPass(name string) bool {
	if !hasSuffixFold(name, "pass") {
		return false
	}
	at := len(name) - len("pass")
	previous := classAt(name, at-1)
	return previous&alnum == 0 || previous == lower && name[at] == 'P'
}

// classifyInText is classify for a word whose meaning may depend on the text before it.
func classifyInText(before, word string) kind {
	switch {
	case strings.EqualFold(word, "key"): // "API key", "primary key"
		var buf [20]byte
		phrase := append(buf[:0], before[max(0, len(before)-16):]...)
		return classify(string(append(phrase, "key"...)))
	case strings.EqualFold(word, "passe") && hasSuffixFold(before, "de "):
		return password
	case strings.EqualFold(word, "api"):
		if hasSuffixFold(before, "clé ") || hasSuffixFold(before, "clé d'") || hasSuffixFold(before, "cle ") {
			return token
		}
	}
	k := classify(word)
	if k == queryOnly && !endsWithAny(before, "?&;#") {
		return notCredential
	}
	return k
}
