package realhost

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// writeMessages answers in Anthropic's Messages format.
func writeMessages(w http.ResponseWriter, request gjson.Result, next move) {
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	head := fmt.Sprintf(`"id":"msg_%s","type":"message","role":"assistant","model":%s,%s`,
		next.id, request.Get("model").Raw, usage)
	if !request.Get("stream").Bool() {
		writeJSON(w, fmt.Sprintf(`{%s,"content":[{"type":"text","text":%q}],"stop_reason":"end_turn"}`, head, lastWord))
		return
	}
	block := `{"type":"text","text":""}`
	delta := fmt.Sprintf(`{"type":"text_delta","text":%q}`, lastWord)
	reason := "end_turn"
	if next.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, next.id, next.tool)
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, encode(next.args))
		reason = "tool_use"
	}
	writeEvents(w,
		`{"type":"message_start","message":{`+head+`,"content":[]}}`,
		`{"type":"content_block_start","index":0,"content_block":`+block+`}`,
		`{"type":"content_block_delta","index":0,"delta":`+delta+`}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},`+usage+`}`,
		`{"type":"message_stop"}`,
	)
}

// writeResponses answers in OpenAI's Responses format.
func writeResponses(w http.ResponseWriter, next move) {
	var item string
	switch next.tool {
	case "":
		item = fmt.Sprintf(`{"type":"message","id":"msg_%s","role":"assistant",`+
			`"content":[{"type":"output_text","text":%q}]}`, next.id, lastWord)
	case codexSearch:
		item = fmt.Sprintf(`{"type":"tool_search_call","call_id":%q,"execution":"client","arguments":%s}`,
			next.id, next.args)
	default:
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"namespace":%q,"name":%q,"arguments":%s}`,
			next.id, next.namespace, next.tool, encode(next.args))
	}
	response := fmt.Sprintf(`{"id":"resp_%s","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`, next.id)
	writeEvents(w,
		`{"type":"response.created","response":`+response+`}`,
		`{"type":"response.output_item.done","item":`+item+`}`,
		`{"type":"response.completed","response":`+response+`}`,
	)
}

// writeChat answers in OpenAI's Chat Completions format.
func writeChat(w http.ResponseWriter, request gjson.Result, next move) {
	message := fmt.Sprintf(`{"role":"assistant","content":%q}`, lastWord)
	reason := `"finish_reason":"stop"`
	if next.tool != "" {
		message = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":%q,"type":"function",`+
			`"function":{"name":%q,"arguments":%s}}]}`, next.id, next.tool, encode(next.args))
		reason = `"finish_reason":"tool_calls"`
	}
	completion := func(object, choice string) string {
		return fmt.Sprintf(`{"id":"chat_%s","created":1,"model":%s,"object":%q,"choices":[{"index":0,%s}]}`,
			next.id, request.Get("model").Raw, object, choice)
	}
	if !request.Get("stream").Bool() {
		writeJSON(w, completion("chat.completion", `"message":`+message+","+reason))
		return
	}
	const chunk = "chat.completion.chunk"
	writeEvents(w, completion(chunk, `"delta":`+message), completion(chunk, `"delta":{},`+reason), "[DONE]")
}

// writeGenerated answers in Google's generateContent format.
func writeGenerated(w http.ResponseWriter, stream bool, next move) {
	part := fmt.Sprintf(`{"text":%q}`, lastWord)
	if next.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, next.tool, next.args)
	}
	reply := `{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`
	if !stream {
		writeJSON(w, reply)
		return
	}
	writeEvents(w, reply)
}

func writeJSON(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body) // a host may quit at any time
}

// writeEvents sends server-sent events, each named after its type if it has one.
func writeEvents(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name := gjson.Get(event, "type").Str; name != "" {
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// encode panics on a value that has no JSON, which is a mistake in the test.
func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
