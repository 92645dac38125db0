package main

import (
	"testing"

	"handoffd/internal/rawjson"
)

func TestInputReachesTheActionAsTyped(t *testing.T) {
	in := input{}
	in.setText("notes", "")
	in.setBool("dry_run", true)
	in.setList("labels", nil)
	in.setList("criteria", []string{"a < b", `"c"`})
	got, err := rawjson.Marshal(in)
	const want = `{"criteria":["a < b","\"c\""],"dry_run":"true","labels":[],"notes":""}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if !in.has("notes") || !in.has("labels") || in.has("deadline") {
		t.Error("an empty value must count as given, and a missing one must not")
	}
}
