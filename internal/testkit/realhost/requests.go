package realhost

import (
	"strings"

	"github.com/tidwall/gjson"
)

// The tools with which a model finds those that the host holds back.
const (
	claudeSearch = "ToolSearch"
	codexSearch  = "tool_search"
)

// descendants returns a value and all the values inside it, in order.
func descendants(value gjson.Result) []gjson.Result {
	all := []gjson.Result{value}
	if value.Type == gjson.JSON {
		for _, child := range value.ForEach {
			all = append(all, descendants(child)...)
		}
	}
	return all
}

// allText returns the strings inside a value, one to a line.
func allText(value gjson.Result) string {
	var lines []string
	for _, each := range descendants(value) {
		if each.Type == gjson.String {
			lines = append(lines, each.Str)
		}
	}
	return strings.Join(lines, "\n")
}

// resultsIn returns the text of each result in a request that answers an id with this prefix.
func resultsIn(body gjson.Result, prefix string) (results []string) {
	for _, each := range descendants(body.Get("[messages,input,contents]")) {
		if strings.HasPrefix(answeredID(each), prefix) {
			results = append(results, allText(each))
		}
	}
	return results
}

// answeredID returns "" for anything but a tool's result.
func answeredID(value gjson.Result) string {
	kind := value.Get("type").Str
	switch {
	case !value.IsObject():
		return ""
	case kind == "tool_result":
		return value.Get("tool_use_id").Str
	case kind == "function_call_output" || kind == "tool_search_output":
		return value.Get("call_id").Str
	case value.Get("functionResponse").Exists():
		return callPrefix // Gemini makes up its own ids, and has no search
	}
	return value.Get("tool_call_id").Str
}

// offeredTool returns the host's name for a tool, which ends in ours, or "" if the request does not offer it.
func offeredTool(body gjson.Result, tool string) (name, namespace string) {
	for _, each := range descendants(body.Get("[tools,input.#.tools]")) {
		if each.Get("type").Str != "namespace" {
			if strings.HasSuffix(each.Get("name").Str, tool) {
				return each.Get("name").Str, ""
			}
			continue
		}
		for _, member := range each.Get("tools.#.name").Array() {
			if strings.HasSuffix(member.Str, tool) {
				return member.Str, each.Get("name").Str
			}
		}
	}
	return "", ""
}

// searchTool returns "" if the request offers none.
func searchTool(body gjson.Result) string {
	for _, each := range descendants(body.Get("[tools,input.#.tools]")) {
		if each.Str == claudeSearch || each.Str == codexSearch {
			return each.Str
		}
	}
	return ""
}
