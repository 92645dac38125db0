package main

import "handoffd/internal/errcode"

// A reply has what the story quotes from the tools' answers. Each tool fills only its own part.
type reply struct {
	Error struct {
		Code errcode.Code `json:"code"`
		Open []replyItem  `json:"open"`
	} `json:"error"`
	Tracking replyItem   `json:"tracking"` // from find_specialist
	Actions  []replyItem `json:"actions"`  // from get_next_actions
	Check    struct {    // from record_check
		Evidence string `json:"evidence"`
	} `json:"check"`
}

// A replyItem is a handoff in a reply.
type replyItem struct {
	Ref      string   `json:"ref"`
	Notes    string   `json:"notes"`
	Criteria []string `json:"acceptance_criteria"`
}
