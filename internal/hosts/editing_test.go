package hosts

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"handoffd/internal/testkit/property"
)

func edit(t *rapid.T, text string, asTOML bool, change func(document)) (string, document) {
	d, err := parse([]byte(text), asTOML)
	if err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	change(d)
	data, err := d.bytes()
	if err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	d, err = parse([]byte(string(data)), asTOML)
	if err != nil {
		t.Fatalf("%v: %q became %q", err, text, data)
	}
	return string(data), d
}

func TestJSONEditsLoseNothingWhateverTheLayout(t *testing.T) {
	gap := rapid.SampledFrom([]string{"", " ", "\n", "\r\n\t", "/* , */", " // }\n"})
	layouts := rapid.SampledFrom([]string{
		`{ }`, `{ "a" : 1e999 , }`, `{ "servers" : { } , "b" : [ 1 , ] }`,
		`{ "servers" : { } , "servers" : { "x" : { } } }`,
	})
	property.Check(t, func(t *rapid.T) {
		var before strings.Builder
		for token := range strings.FieldsSeq(layouts.Draw(t, "tokens")) {
			before.WriteString(token + gap.Draw(t, "gap"))
		}
		path := []string{"servers", "handoffd"}
		const value = `{"command":"c","args":["mcp"]}`
		added, d := edit(t, before.String(), false, func(d document) { d.set(path, json.RawMessage(value)) })
		if string(d.get(path)) != value {
			t.Fatalf("no server in %q", added)
		}
		removed, d := edit(t, added, false, func(d document) { d.remove(path) })
		if d.get(path) != nil {
			t.Fatalf("a server in %q", removed)
		}
		for _, kept := range []string{"/* , */", "// }", "1e999", `"x"`, `"b"`} {
			count := strings.Count(before.String(), kept)
			if strings.Count(added, kept) != count || strings.Count(removed, kept) != count {
				t.Fatalf("lost %s in %q or %q", kept, added, removed)
			}
		}
	})
}

func TestTOMLEditsKeepCommentsHoweverTheEntryIsWritten(t *testing.T) {
	entries := rapid.SampledFrom([]string{
		"[s.old] # c\ncommand = 'npx' # c\nargs = [ # c\n  'a#b', # c\n]\nenv = { K = 'key', X = '1' } # c\n",
		"[s.\"old\"]\ncommand='npx'\n\n# c\n[ s.old.env ]\nK = \"key\" # c\nX = '1'",
		"[s.old.env]\nK = 'key'\nX = '1'\n[s.old]\n\tcommand = 'npx'\n",
		"[s]\nold = { command = 'npx', env = { K = 'key', X = '1' } } # c\n",
		"s.old.command = 'npx'\ns.old.env.K = 'key'\ns.old.env.X = '1'\n",
		"[s.old]\ncommand = 'npx'\nenv.K = 'key'\nenv.X = '1' # c\n",
	})
	const prompt = "prompt = '''\n[s.old]\n# text\n'''\n"
	property.Check(t, func(t *rapid.T) {
		before := prompt + entries.Draw(t, "entry") + rapid.SampledFrom([]string{"", "\n[[z]]\n# c\n"}).Draw(t, "end")
		text := rapid.StringOfN(rapid.RuneFrom([]rune("a#\"'\\ =é\n<")), 0, 6, -1).Draw(t, "text")
		after, d := edit(t, before, true, func(d document) {
			d.set([]string{"s", "old", "command"}, encode(text))
			d.set([]string{"s", "old", "args"}, encode([]string{"mcp"}))
			d.remove([]string{"s", "old", "env", "K"})
			d.set([]string{"s", "old", "env", "H"}, encode(text))
			d.set([]string{"s", "new"}, json.RawMessage(`{}`))
			d.set([]string{"s", "new", "command"}, encode("c"))
		})
		want := `{"new":{"command":"c"},"old":{"args":["mcp"],"command":` + string(encode(text)) +
			`,"env":{"H":` + string(encode(text)) + `,"X":"1"}}}`
		kept := strings.HasPrefix(after, prompt) && strings.Count(after, "# c") == strings.Count(before, "# c")
		if got := string(d.get([]string{"s"})); got != want || !kept || strings.Contains(after, "key") {
			t.Fatalf("got %s from\n%s", got, after)
		}
	})
}
