package rawjson_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"handoffd/internal/rawjson"
)

// Editing JSON as text agrees with the standard library's reading of it.
func FuzzEditing(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` [ 1 , -0.10e+3 , true , null ] `, `{"a":{"b":["c\"\\",{"":"[{"}]}}`, `"\ud83d\ude00 <é> \u0000"`,
		`{"text":"` + strings.Repeat("é", 300) + `","lists":[[` + strings.Repeat("1,", 200) + `1]]}`,
	} {
		f.Add(seed, uint16(200))
	}
	f.Fuzz(func(t *testing.T, doc string, limit uint16) {
		rawjson.Deeper([]byte(doc), 2) // the one function that takes anything
		var want, got any
		if json.Unmarshal([]byte(doc), &want) != nil {
			return
		}
		same := rawjson.Rewrite(nil, "", gjson.Parse(doc), func(_, text string) string { return text })
		if err := json.Unmarshal(same, &got); err != nil || !utf8.Valid(same) {
			t.Fatalf("%q was rewritten as %q: %v", doc, same, err)
		}
		// What stands in for broken Unicode may differ.
		if text, _ := json.Marshal(want); !strings.ContainsRune(string(text), utf8.RuneError) && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was rewritten as %q", doc, same)
		}
		if plain, _ := json.Marshal(want); rawjson.Deeper(plain, depth(want)) || depth(want) > 0 && !rawjson.Deeper(plain, depth(want)-1) {
			t.Fatalf("%s has %d levels", plain, depth(want))
		}
		short := rawjson.Shorten(same, int(limit), func(b []byte) int { return len(b) })
		if !json.Valid(short) || !utf8.Valid(short) || len(same) <= int(limit) && string(short) != string(same) {
			t.Fatalf("%q was shortened to %q for a limit of %d", same, short, limit)
		}
	})
}

func TestShortenFitsAndLeavesIdentifiersWhole(t *testing.T) {
	checkpoint := "123456:" + strings.Repeat("9f", 32)
	doc := []byte(`{"head":"` + checkpoint + `","text":"` + strings.Repeat("word ", 100) + `"}`)
	const shortest = 142
	for limit := range len(doc) {
		short := rawjson.Shorten(doc, limit, func(b []byte) int { return len(b) })
		if gjson.GetBytes(short, "head").Str != checkpoint || len(short) > max(limit, shortest) {
			t.Fatalf("a limit of %d gave %s", limit, short)
		}
	}
}

func depth(v any) (levels int) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			levels = max(levels, depth(item))
		}
	case map[string]any:
		for _, member := range v {
			levels = max(levels, depth(member))
		}
	default:
		return 0
	}
	return levels + 1
}
