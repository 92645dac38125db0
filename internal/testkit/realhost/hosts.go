package realhost

// A Host is one MCP host, and what it takes to run it offline against the scripted model.
// In its files and environment, {model} stands for the model's URL and {project} for the project's folder.
type Host struct {
	Name    string // as setup knows it
	Command string // its name on PATH

	file        string            // the program, under node_modules
	oneTurn     []string          // the arguments, before the prompt, that run one turn with no terminal
	interactive []string          // the arguments, before the first prompt, that open a conversation at a terminal
	environment []string          // NAME=value
	files       map[string]string // by their path under HOME
	trust       string            // words of a question that it asks at a terminal after setup, if any
	trustKeys   string            // the keys that answer yes
}

// modelKey is made up. Claude Code lists an approved key by its last 20 characters, which is all of it.
const modelKey = "scripted-model-00000"

// All are the hosts that the tests can run.
var All = []Host{ClaudeCode, Codex, Gemini, Copilot, Opencode}

// ClaudeCode speaks the Messages format.
var ClaudeCode = Host{
	Name:        "claude-code",
	Command:     "claude",
	file:        "@anthropic-ai/claude-code-linux-x64/claude",
	oneTurn:     []string{"--allowedTools", "mcp__handoffd", "--permission-mode", "default", "-p"},
	interactive: []string{"--allowedTools", "mcp__handoffd", "--permission-mode", "default"},
	environment: []string{
		"ANTHROPIC_BASE_URL={model}",
		"ANTHROPIC_API_KEY=" + modelKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1",
	},
	files: map[string]string{".claude.json": `{
  "hasCompletedOnboarding": true,
  "customApiKeyResponses": {"approved": ["` + modelKey + `"]},
  "projects": {"{project}": {"hasTrustDialogAccepted": true}}
}`},
}

const codexAllowsTools = `mcp_servers.handoffd.default_tools_approval_mode="approve"`

// Codex speaks the Responses format.
var Codex = Host{
	Name:        "codex",
	Command:     "codex",
	file:        "@openai/codex/bin/codex.js",
	oneTurn:     []string{"exec", "-c", codexAllowsTools},
	interactive: []string{"-c", codexAllowsTools},
	trust:       "Trust all and continue",
	trustKeys:   "\x1b[B\r", // down and Enter
	environment: []string{"SCRIPTED_KEY=" + modelKey},
	files: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{model}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
`},
}

// Gemini speaks the generateContent format.
var Gemini = Host{
	Name:        "gemini",
	Command:     "gemini",
	file:        "@google/gemini-cli/bundle/gemini.js",
	oneTurn:     []string{"-m", "gemini-2.5-flash", "-y", "-p"},
	interactive: []string{"-m", "gemini-2.5-flash", "-y", "-i"},
	environment: []string{
		"GOOGLE_GEMINI_BASE_URL={model}",
		"GEMINI_API_KEY=" + modelKey,
		"GEMINI_TELEMETRY_ENABLED=false",
	},
	files: map[string]string{
		".gemini/trustedFolders.json": `{"{project}": "TRUST_FOLDER"}`,
		".gemini/settings.json": `{
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}`,
	},
}

// Copilot speaks the Chat Completions format.
var Copilot = Host{
	Name:        "copilot",
	Command:     "copilot",
	file:        "@github/copilot-linux-x64/copilot",
	oneTurn:     []string{"--allow-all-tools", "-p"},
	interactive: []string{"--allow-all-tools", "-i"},
	trust:       "Yes, and remember this folder",
	trustKeys:   "\r",
	environment: []string{
		"COPILOT_OFFLINE=true",
		"COPILOT_AUTO_UPDATE=false",
		"COPILOT_PROVIDER_BASE_URL={model}/v1",
		"COPILOT_PROVIDER_API_KEY=" + modelKey,
		"COPILOT_MODEL=gpt-4.1",
	},
}

// Opencode speaks the Chat Completions format.
var Opencode = Host{
	Name:        "opencode",
	Command:     "opencode",
	file:        "opencode-linux-x64/bin/opencode",
	oneTurn:     []string{"run"},
	interactive: []string{"--prompt"},
	environment: []string{
		"OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	},
	files: map[string]string{".config/opencode/opencode.json": `{
  "autoupdate": false,
  "model": "scripted/model",
  "enabled_providers": ["scripted"],
  "provider": {
    "scripted": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "{model}/v1", "apiKey": "` + modelKey + `"},
      "models": {"model": {}}
    }
  }
}`},
}
