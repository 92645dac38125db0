version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - lll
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
        # A test holds the imports to the diagram in docs/architecture.md. This adds what no order can say.
        adapters:
          files: ["**/mcp/*.go", "**/internal/web/*.go", "!$test"]
          deny:
            - {pkg: handoffd/store, desc: adapters go through the engine}
            - {pkg: handoffd/internal/connex, desc: adapters go through the engine}
            - {pkg: handoffd/internal/ledger, desc: adapters go through the engine}
    lll:
      line-length: 120
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [lll], path: _test\.go}
      - {linters: [lll], source: '`json:"'} # a struct tag cannot be broken
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
