package mask

import "strings"

// colour matches a terminal's control sequence, raw or as JSON and code spell it.
var colour = lazy(`(?:\x1b|\\+(?:u001b|x1b|033))(?:\[[0-9;:?]*[A-Za-z]|\(B)`)

// uncoloured finds the secrets in s as a terminal would show it, and returns their
// spans in s. It adds to a scan of s itself, where a colour may be all that parts two words.
func uncoloured(s string, known []string) []span {
	if !strings.Contains(s, "\x1b") && !strings.Contains(s, "1b[") && !strings.Contains(s, `\033[`) {
		return nil
	}
	shown, origin, at := make([]byte, 0, len(s)), make([]int, 0, len(s)), 0
	for _, code := range append(colour().FindAllStringIndex(s, -1), []int{len(s), len(s)}) {
		for ; at < code[0]; at++ {
			shown, origin = append(shown, s[at]), append(origin, at)
		}
		at = code[1]
	}
	found := find(string(shown), known)
	for i, f := range found {
		found[i] = span{origin[f.from], origin[f.to-1] + 1}
	}
	return found
}
