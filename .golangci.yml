version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        adapters:
          files: ["**/mcp/*.go", "**/poller/*.go", "**/internal/web/*.go", "!$test"]
          deny:
            - pkg: handoffd/store
              desc: adapters go through internal/action
            - pkg: handoffd/internal/connex
              desc: adapters go through internal/action
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
