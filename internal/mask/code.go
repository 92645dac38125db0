package mask

import (
	"slices"
	"strings"
)

var (
	// accessPath matches a variable and the members that are selected from it.
	accessPath = lazyRegexp(`^[$@&*]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*`)
	// callOrIndex matches the brackets after a function, a collection or a type.
	// They may stay open at the end of the line.
	callOrIndex = lazyRegexp(`^(?:<\w+>|!)?[(\[{](?:$|(?:\D.*|\d)?[)\]}](?:\W|$))`)
)

// receivers are the usual first words of an access path.
const receivers = " self this req request args opts cfg conf env var local data props params "

// isCode reports whether line, the right side of a, is an expression that yields the credential.
func (sc *scanner) isCode(a assignment, line string) bool {
	path := accessPath().FindString(line)
	members := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("$@&*?.->:", r) })
	if len(path) < 2 || scrambled(members[0]) && !readable(members[0]) {
		return false
	}
	rest := line[len(path):]
	// Outside a program, a password may hold brackets and dots, but hardly a quotation in brackets.
	inEnvironment := a.name.text == strings.ToUpper(a.name.text)
	isSetting := a.isTight() && (inEnvironment || endsWithAny(sc.s[:a.name.from], "?&;"))
	if callOrIndex().MatchString(rest) {
		return !isSetting || startsWithAny(rest[1:], `"'\`)
	}
	if isSetting || rest != "" && !startsWithAny(rest, " ,;)}") {
		return false
	}
	if sc.assignsToMember(a) && !secretLike(path) {
		return true
	}
	if len(members) > 1 {
		// A person may choose john.doe as a password, but a token is generated.
		wordsAsToken := hasSuffixFold(a.name.text, "token") && !secretLike(path)
		return wordsAsToken || listed(receivers, members[0]) || slices.ContainsFunc(members, isCredentialVariable)
	}
	inExpression := startsWithAny(strings.TrimLeft(rest, " "), ",;)}")
	return path == a.name.text || inExpression && isCredentialVariable(path)
}

// assignsToMember reports whether a sets a field of an object, which only a program does.
func (sc *scanner) assignsToMember(a assignment) bool {
	before := sc.s[:a.name.from]
	return strings.HasSuffix(before, "self.") || strings.HasSuffix(before, "this.") || strings.HasSuffix(before, "->")
}

// isCredentialVariable reports whether v is a name such as db_password, and not a password such as secret123.
func isCredentialVariable(v string) bool {
	return classAt(v, len(v)-1) != digit && classify(v) >= doubtful
}

// recordLiterals finds the strings that look like credentials of kind k in code, which is the text at s[at:].
func (sc *scanner) recordLiterals(k kind, at int, code string) {
	for i := 0; i < len(code); i++ {
		if !startsWithAny(code[i:], `"'`) {
			continue
		}
		from, to := quotation(code[i:])
		if to == 0 {
			continue
		}
		literal := strings.TrimRight(code[i+from:i+to], `\`)
		isLookupKey := strings.ContainsAny(literal, " _./:") || classify(literal) != notCredential
		if random(literal) || k >= token && secretLike(literal) && !isLookupKey {
			sc.record(at+i+from, at+i+from+len(literal))
		}
		i += to
	}
}
