package rig

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/tidwall/gjson"
)

// Result is the server's reply to one request.
type Result struct {
	Line string // as received; empty if the server ended without replying

	tb testing.TB
}

func (r Result) String() string { return cmp.Or(r.Line, "(the server ended without replying)") }

// Raw reads a gjson path from the whole JSON-RPC message.
func (r Result) Raw(path string) gjson.Result { return gjson.Get(r.Line, path) }

// Text is what the reply carries: a tool's or resource's text, else the JSON-RPC
// result, else the whole message.
func (r Result) Text() string {
	return cmp.Or(r.Raw("result.content.0.text").Str, r.Raw("result.contents.0.text").Str, r.Raw("result").Raw, r.Line)
}

// Get reads a gjson path from Text, such as "tracking.ref" or "error.hint".
func (r Result) Get(path string) gjson.Result { return gjson.Get(r.Text(), path) }

// Code is "" for a success. Otherwise it is a tool's error code, a JSON-RPC
// error's number, "no_code" for a tool error without one, or "no_reply".
func (r Result) Code() string {
	switch {
	case r.Line == "":
		return "no_reply"
	case r.Raw("error").Exists() || r.Raw("result.isError").Bool():
		code := r.Get("error.code").String()
		return cmp.Or(code, "no_code")
	}
	return ""
}

// OK fails the test unless the request succeeded.
func (r Result) OK() Result {
	r.tb.Helper()
	return r.Fails("")
}

// Fails fails the test unless Code is this one.
func (r Result) Fails(code string) Result {
	r.tb.Helper()
	if r.Code() != code {
		r.tb.Fatalf("got %s, want %s: %.2000s", cmp.Or(r.Code(), "success"), cmp.Or(code, "success"), r)
	}
	return r
}

// Has fails the test unless the value at a path of Text prints as want does.
func (r Result) Has(path string, want any) Result {
	r.tb.Helper()
	has(r.tb, r.Text(), path, want)
	return r
}

// Has fails the test unless the value at a path of stdout prints as want does.
func (o Output) Has(path string, want any) Output {
	o.tb.Helper()
	has(o.tb, o.Stdout, path, want)
	return o
}

func has(tb testing.TB, doc, path string, want any) {
	tb.Helper()
	got := gjson.Get(doc, path)
	if !got.Exists() || (got.Type == gjson.Null) != (want == nil) || (want != nil && got.String() != fmt.Sprint(want)) {
		tb.Errorf("%s is %s, want %v, in %.2000s", path, cmp.Or(got.Raw, "absent"), want, doc)
	}
}
