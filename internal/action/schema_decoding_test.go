package action

import (
	"crypto/rand"
	"reflect"
	"strings"
	"testing"

	"handoffd/internal/errcode"
	"handoffd/internal/mask"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

type input struct {
	Name   string   `json:"name,omitempty" is:"required" range:"2,40"`
	Notes  *string  `json:"notes,omitempty" is:"verbatim"`
	Tags   []string `json:"tags,omitempty" is:"lower" range:"0,2" each:"5"`
	State  string   `json:"state,omitempty" enum:"open not_sent"`
	Limit  int      `json:"limit,omitempty" range:"1,200"`
	DryRun bool     `json:"dry_run,omitempty"`
}

func decode(raw string, lenient bool) Arguments {
	return Decode(inputSchema(reflect.TypeFor[input](), lenient), []byte(raw), mask.New())
}

func marshal(t *testing.T, v any) string {
	t.Helper()
	text, err := rawjson.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSpellingsOfTheSameArguments(t *testing.T) {
	for raw, want := range map[string]string{
		`{"name":" ab "}`:                          `{"name":"ab"}`,
		`"{\"name\":\"ab\"}"`:                      `{"name":"ab"}`,
		`{"name":"ab","limit":null,"state":" "}`:   `{"name":"ab"}`,
		`{"name":"ab","limit":" 7 "}`:              `{"name":"ab","limit":7}`,
		`{"name":"ab","limit":7.0}`:                `{"name":"ab","limit":7}`,
		`{"name":"ab","dry_run":"TRUE"}`:           `{"name":"ab","dry_run":true}`,
		`{"name":"ab","tags":"[\" Auth\",\"b\"]"}`: `{"name":"ab","tags":["auth","b"]}`,
		`{"name":"ab","state":"Not-Sent"}`:         `{"name":"ab","state":"not_sent"}`,
		`{"name":"ab","notes":" a\r\nb "}`:         `{"name":"ab","notes":" a\nb "}`,
		`{"name":"ab","notes":""}`:                 `{"name":"ab","notes":""}`,
	} {
		a := decode(raw, false)
		if got := marshal(t, a.Value); got != want || a.Problems != nil {
			t.Errorf("%s gives %s and %v, want %s", raw, got, a.Problems, want)
		}
	}
}

func TestEveryProblemIsNamed(t *testing.T) {
	for raw, want := range map[string]string{
		``:                                    "name is required",
		`[1]`:                                 "arguments must be an object",
		`{"name":`:                            "arguments must be JSON with at most 32 levels of nesting",
		`{"name":"é"}`:                        "name must have 2 to 40 characters, not 1",
		`{"name":"ab","name":"cd"}`:           "name is given twice",
		`{"name":5,"limit":0}`:                "name must be a string; limit must be 1 to 200",
		`{"name":"ab","limit":1.5}`:           "limit must be a whole number",
		`{"name":"ab","dry_run":"yes"}`:       "dry_run must be true or false",
		`{"name":"ab","tags":["a","b","c"]}`:  "tags must have at most 2 items, not 3",
		`{"name":"ab","tags":[" ","abcdef"]}`: "tags[0] is empty; tags[1] must have at most 5 characters, not 6",
		`{"name":"ab","state":"shut"}`:        "state must be one of open, not_sent",
		`{"name":"ab","x":1}`:                 "x is not an argument; there are name, notes, tags, state, limit, dry_run",
	} {
		if got := errcode.Invalid(decode(raw, false).Problems...).Message; got != want {
			t.Errorf("%s gives %q, want %q", raw, got, want)
		}
	}
}

func TestLenientInputDropsUnknownNamesButNotMisspeltOnes(t *testing.T) {
	got := errcode.Invalid(decode(`{"name":"ab","x":1,"dryRun":true}`, true).Problems...).Message
	if want := "dryRun is spelled dry_run"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNothingUnmaskedGetsPast(t *testing.T) {
	withSecret := func(secret string) string {
		return `{"name":"x","notes":"Authorization: Bearer ` + secret + `","other":["again ` + secret + `"]}`
	}
	secret := "a1" + rand.Text()
	a := decode(withSecret(secret), false)
	if all := marshal(t, a.Value) + string(a.JSON) + marshal(t, a.Problems); strings.Contains(all, secret) {
		t.Errorf("the secret is in %s", all)
	}
	if got, want := a.MaskingNote(), "What looked like a secret in notes and other was replaced by ***."; got != want {
		t.Errorf("the note is %q, want %q", got, want)
	}
}

func TestSchemasOfResultsAndEmptyInputs(t *testing.T) {
	type result struct {
		Count int       `json:"count"`
		At    null.Time `json:"at" desc:"When"`
		Note  string    `json:"note,omitempty"`
	}
	want := `{"type":"object","properties":{` +
		`"at":{"anyOf":[{"type":"string"},{"type":"null"}],"description":"When"},` +
		`"count":{"type":"integer"},"note":{"type":"string"}},"required":["count","at"]}`
	if got := marshal(t, schemaOf(reflect.TypeFor[result]())); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	want = `{"type":"object","properties":{},"additionalProperties":false}`
	if got := marshal(t, inputSchema(reflect.TypeFor[struct{}](), false)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
