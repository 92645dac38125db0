package hosts

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"handoffd/internal/config"
)

const cursorFile = "/.cursor/mcp.json"

func newKey() string { return "cxa_" + rand.Text() }

func listing(name, entry string) string { return `{"mcpServers": {"` + name + `": ` + entry + `}}` }

func running(line string) string {
	argv := strings.Fields(line)
	return fmt.Sprintf(`{"command": %s, "args": %s}`, encode(argv[0]), encode(argv[1:]))
}

// outcomeFor says what setup does with a server in Cursor's list.
func outcomeFor(t *testing.T, name, entry string) string {
	t.Helper()
	before := listing(name, entry)
	file := put(t, scratchHome(t)+cursorFile, before)
	err := on("cursor").write(t)
	after := gjson.Get(read(t, file), "mcpServers")
	switch {
	case err != nil && read(t, file) == before && strings.Contains(err.Error(), fmt.Sprintf("%q in", name)):
		return "declined"
	case err == nil && len(after.Map()) == 1 && after.Get(name+".command").Str == binary:
		return "taken over"
	case err == nil && len(after.Map()) == 2 && after.Get(name).Raw == entry:
		return "another server"
	}
	return fmt.Sprint(err, after)
}

func TestOnlyAPlainCommandIsTakenOver(t *testing.T) {
	for want, lines := range map[string][]string{
		"taken over": {
			"npx -y connexagents-mcp@0.2.2",
			"pnpm dlx connexagents-mcp",
			"cmd /c npx connexagents-mcp",
			`C:\npm\connexagents-mcp.cmd`,
			"node /src/connexagents-mcp/dist/index.js",
			"node /home/ann/.bin/connexagents-mcp",
			`C:\bin\handoffd.exe mcp`,
		},
		"declined": {
			"npx -y dotenv-cli -e .env -- npx -y connexagents-mcp",
			"op run -- npx connexagents-mcp",
			"node --env-file=.env /x/connexagents-mcp/a.js",
			"node /home/ann/connexagents-mcp-with-key.js",
			"node /src/connexagents-mcp/load-key.js",
			"/home/ann/bin/start-connexagents.sh",
			"bash /home/ann/connexagents-mcp.sh",
			"bash /home/ann/bin/start-connexagents.sh",
			"docker run -i --rm ghcr.io/acme/connexagents-mcp:1",
			"docker run -i --rm -e CONNEXAGENTS_TOKEN helper",
			"npx -y github:JLDLab/connexagents-mcp",
			"npx connexagents-mcp --flag",
			"npx connexagents-mcp-extras",
			"op run -- /bin/handoffd mcp",
		},
		"another server": {
			"npx server-filesystem /src/connexagents-mcp",
			"npx server-filesystem /src/handoffd",
			"uvx mcp-server-git --repo /src/connexagents-mcp",
		},
	} {
		for _, line := range lines {
			if got := outcomeFor(t, "x", running(line)); got != want {
				t.Errorf("%s: %s, want %s", line, got, want)
			}
		}
	}
}

func TestAnEntryWithASignOfTheOldClientIsDeclinedUnlessAllOfItIsKnown(t *testing.T) {
	const plain = `{"command": "connexagents-mcp", `
	for _, c := range []struct{ name, entry string }{
		{name: "x", entry: `{"command": "/home/ann/run.sh", "env": {"CONNEXAGENTS_AGENT_ID": "1"}}`},
		{name: "ConnexAgents", entry: `{"command": "/home/ann/run.sh"}`},
		{name: "handoffd", entry: `{"url": "http://127.0.0.1:1/mcp"}`},
		{name: "x", entry: plain + `"envFile": ".env"}`},
		{name: "x", entry: plain + `"env": {"CONNEXAGENTS_TOKEN": "${input:key}"}}`},
		{name: "x", entry: plain + `"env": {"CONNEXAGENTS_TOKEN": "${UNSET:-` + newKey() + `}"}}`},
		{name: "x", entry: plain + `"env": {"CONNEXAGENTS_TOKEN": "cxo_` + rand.Text() + `"}}`},
	} {
		if got := outcomeFor(t, c.name, c.entry); got != "declined" {
			t.Errorf("%s: %s", c.entry, got)
		}
	}
}

func TestTheOldClientInAHostsOtherFileGetsNoTwin(t *testing.T) {
	const plain = `["npx", "connexagents-mcp"]`
	const wrapped = `["op", "run", "--", "npx", "connexagents-mcp"]`
	for _, command := range []string{plain, wrapped} {
		home := scratchHome(t)
		settings, _ := os.UserConfigDir()
		for _, c := range []struct{ host, usual, other, text string }{{
			host:  "opencode",
			usual: home + "/.config/opencode/opencode.json",
			other: home + "/.config/opencode/opencode.jsonc",
			text:  `{"mcp": {"old": {"type": "local", "command": ` + command + `}}} // mine` + "\n",
		}, {
			host:  "vscode",
			usual: settings + "/Code/User/mcp.json",
			other: settings + "/Code/User/profiles/-2f1c/mcp.json",
			text:  `{"servers": {"old": ` + running(strings.NewReplacer(`"`, "", ",", "").Replace(command[1:len(command)-1])) + `}}`,
		}} {
			put(t, c.other, c.text)
			err := on(c.host).write(t)
			takenOver := strings.Contains(read(t, c.other), binary)
			if exists(c.usual) || takenOver != (command == plain) || takenOver != (err == nil) {
				t.Errorf("%s with %s: %v, and the file has %s", c.host, command, err, read(t, c.other))
			}
			on(c.host).remove(t)
			if got := read(t, c.other); strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(c.text, " ", "") {
				t.Errorf("%s is left with %s", c.host, got)
			}
		}
	}
}

func TestAProjectsEntryTakesTheNameThatTheUsersHasInAnyFile(t *testing.T) {
	put(t, scratchHome(t)+"/.config/opencode/opencode.jsonc", `{"mcp": {"old": {"command": ["connexagents-mcp"]}}}`)
	project := t.TempDir()
	must(t, invocation{Options: Options{Host: "opencode", Project: project}}.write(t))
	wantJSON(t, read(t, project+"/opencode.json"), "mcp.@keys", `["old"]`)
}

func TestAKeyIsSavedForItsEntrysServiceOrElseTheDefaultOne(t *testing.T) {
	const local = "http://127.0.0.1:1/api/v1"
	for address, want := range map[string]string{"": config.DefaultURL, local: local} {
		key := newKey()
		entry := fmt.Sprintf(`{"command": "connexagents-mcp", "env": {%q: %q, %q: %q}}`, keyVar, key, urlVar, address)
		file := put(t, scratchHome(t)+cursorFile, listing("shop", entry))
		must(t, on("cursor").write(t))
		settings, err := config.Defaults(os.Getenv)
		must(t, err)
		if own := settings.Keyring().Own; own.Key != key || own.URL != want {
			t.Errorf("the default agent is %q at %s, want %s", own.Name, own.URL, want)
		}
		if strings.Contains(read(t, file), key) {
			t.Error("the key is still in the host's file")
		}
	}
}

func TestRemovalGivesBackTheWholeEntryFromARecordWithNoSecret(t *testing.T) {
	key := newKey()
	password := rand.Text()
	program := "/nix/store/" + strings.ToLower(rand.Text()) + "-nodejs-22/bin/npx"
	for host, c := range map[string]struct{ file, layout string }{
		"cursor": {file: cursorFile, layout: `{"mcpServers": {"shop": {
  "env": {"CONNEXAGENTS_TOKEN": %q, "CONNEXAGENTS_AGENT_ID": %q, "HTTPS_PROXY": "http://ann:%s@localhost:3128"},
  "command": %q, // pinned
  "args": ["-y", "connexagents-mcp@0.2.2"],
  "timeout": 30000, "alwaysAllow": ["find_specialist"]
}}}`},
		"codex": {file: "/.codex/config.toml", layout: `[mcp_servers.shop]
env.CONNEXAGENTS_TOKEN = %q # mine
env.CONNEXAGENTS_AGENT_ID = %q
env.PROXY_PASSWORD = %q
command = %q
startup_timeout_sec = 20.0
`},
	} {
		home := scratchHome(t)
		before := fmt.Sprintf(c.layout, key, uuid.NewString(), password, program)
		if host == "codex" {
			before += `args = ["connexagents-mcp"]` + "\n"
		}
		file := put(t, home+c.file, before)
		elsewhere := on(host)
		elsewhere.Home = home + "/elsewhere" // which adds a variable to the entry
		must(t, elsewhere.write(t))
		must(t, elsewhere.write(t))
		if record := read(t, elsewhere.Home+"/setup.json"); strings.Contains(record, key) || strings.Contains(record, password) {
			t.Errorf("%s: a secret is in %s", host, record)
		}
		elsewhere.remove(t)
		if got := read(t, file); got != before {
			t.Errorf("%s is left with\n%s\nwant\n%s", host, got, before)
		}
	}
}

func TestRemovalReadsTheRecordOfAnEarlierRelease(t *testing.T) {
	home := scratchHome(t)
	key := newKey()
	file := put(t, home+cursorFile, listing("shop", running(binary+" mcp --agent shop")))
	put(t, home+"/.handoffd/agents/shop.json", `{"api_key": "`+key+`"}`)
	put(t, home+"/.handoffd/setup.json", `[{"kind": "key", "agent": "shop"},
		{"kind": "entry", "host": "cursor", "file": `+string(encode(file))+`, "path": ["mcpServers", "shop"], "depth": 2,
		"agent": "shop", "before": [{"path": ["command"], "value": "connexagents-mcp"}, {"path": ["args"]},
		{"path": ["env", "CONNEXAGENTS_TOKEN"], "value": "<key>"}]}]`)
	on("").remove(t)
	wantJSON(t, read(t, file), "mcpServers.shop", `{"command":"connexagents-mcp","env":{"CONNEXAGENTS_TOKEN":"`+key+`"}}`)
}

func TestAnEntrysKeyBeatsItsAgentInTheHookToo(t *testing.T) {
	home := scratchHome(t)
	put(t, home+"/.gemini/settings.json", listing("shop",
		`{"command": "handoffd", "args": ["mcp", "--agent", "ann"], "env": {"CONNEXAGENTS_TOKEN": "`+newKey()+`"}}`))
	for range 2 {
		must(t, on("gemini").write(t))
		wantJSON(t, read(t, home+"/.gemini/settings.json"), "hooks.SessionStart.#.hooks.#.command",
			`[["`+binary+` brief --format json --agent shop --env CONNEXAGENTS_TOKEN="]]`)
	}
}
