package mask

import "strings"

// A kind says what a name promises about the value that follows it.
type kind int

const (
	notCredential kind = iota
	queryOnly          // a credential in a URL, if its value looks random
	doubtful           // a credential if its value looks random
	token              // a credential, and also an everyday word
	password
	authorization
	cookie
)

// classify judges a name by its ending, whatever its case and joiners.
func classify(name string) kind {
	name = strings.TrimRight(name, "0123456789_ ")
	if len(name) < 2 {
		return notCredential
	}
	// Most words stop here, on their last two letters.
	switch string([]byte{name[len(name)-2] | 0x20, name[len(name)-1] | 0x20}) {
	case "rd", "wd", "pw", "ss", "se", "dp", "de", "et", "en", "on", "ey", "ie", "th", "al", "ls", "ig", "re", "id", "wt", "at", "er":
	case "ns", "ts", "ds", "ys":
		if classify(name[:len(name)-1]) >= token { // "tokens" may be a list of them, or a count
			return doubtful
		}
		return notCredential
	default:
		return notCredential
	}
	var buf [32]byte
	at := len(buf)
	for i := len(name) - 1; i >= 0 && at > 0; i-- {
		if class[name[i]]&alnum != 0 {
			at--
			buf[at] = name[i] | 0x20
		}
	}
	return classifyFlat(string(buf[at:]), name)
}

// classifyFlat takes the name in lower case without joiners, and as written.
func classifyFlat(flat, name string) kind {
	ends := func(suffixes ...string) bool {
		for _, s := range suffixes {
			if n := len(flat) - len(s); n >= 0 && flat[n] == s[0] && flat[n:] == s {
				return true
			}
		}
		return false
	}
	switch {
	case ends("password", "passwd", "passphrase", "passcode", "motdepasse", "passwort", "pwd"), flat == "mdp", flat == "pw":
		return password
	case ends("token"):
		if ends("pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "synctoken", "idempotencytoken", "cursortoken") {
			return notCredential
		}
		return token
	case ends("key"):
		switch {
		case ends("apikey", "secretkey", "accesskey", "privatekey", "accountkey", "signingkey", "encryptionkey", "masterkey",
			"subscriptionkey", "licensekey", "authkey", "appkey", "clientkey", "sharedkey", "functionskey", "servicekey"):
			return token
		case ends("idempotencykey", "publickey", "pubkey", "primarykey", "foreignkey", "cachekey", "partitionkey", "sortkey",
			"objectkey", "dedupkey", "dedupekey", "routingkey", "issuekey", "projectkey", "hostkey", "websocketkey"):
			return notCredential
		}
		return doubtful
	case ends("secret", "secretkeybase", "storepass", "keypass"), flat == "jeton":
		return token
	case ends("authorization"), flat == "authorisation":
		return authorization
	case flat == "cookie", flat == "setcookie", flat == "httpcookie":
		return cookie
	case ends("pass"):
		if n := len(name) - 4; n == 0 || class[name[n-1]]&alnum == 0 || name[n] == 'P' && class[name[n-1]] == lower || flat == "sshpass" || flat == "requirepass" {
			return token
		}
	case ends("auth", "credential", "credentials", "signature", "sessid", "jsessionid", "jwt", "bearer", "codeverifier"), flat == "pat":
		return doubtful
	case flat == "sig", flat == "code", flat == "sid", flat == "session", flat == "sessionid":
		return queryOnly
	}
	return notCredential
}
