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
        # The diagram in docs/architecture.md has the whole order.
        adapters:
          files:
            - "**/mcp/*.go"
            - "**/internal/web/*.go"
            - "**/internal/demo/*.go"
            - "!$test"
          deny:
            - {pkg: handoffd/store, desc: adapters go through internal/action}
            - {pkg: handoffd/internal/connex, desc: adapters go through internal/action}
            - {pkg: handoffd/internal/ledger, desc: adapters go through internal/action}
        action:
          files:
            - "**/internal/action/*.go"
            - "!$test"
          deny:
            - {pkg: handoffd/mcp, desc: imports point down}
            - {pkg: handoffd/internal/web, desc: imports point down}
            - {pkg: handoffd/internal/demo, desc: imports point down}
        below-action:
          files:
            - "**/poller/*.go"
            - "**/internal/doctor/*.go"
            - "**/internal/sender/*.go"
            - "**/internal/restore/*.go"
            - "**/internal/hook/*.go"
            - "**/internal/agenda/*.go"
            - "**/internal/proof/*.go"
            - "**/internal/report/*.go"
            - "**/internal/mirror/*.go"
            - "**/internal/account/*.go"
            - "**/internal/hosts/*.go"
            - "**/internal/autostart/*.go"
            - "!$test"
          deny:
            - {pkg: handoffd/mcp, desc: imports point down}
            - {pkg: handoffd/internal/web, desc: imports point down}
            - {pkg: handoffd/internal/action, desc: imports point down}
        below-the-watcher:
          files:
            - "**/internal/hook/*.go"
            - "**/internal/agenda/*.go"
            - "**/internal/proof/*.go"
            - "**/internal/report/*.go"
            - "**/internal/mirror/*.go"
            - "**/internal/account/*.go"
            - "!$test"
          deny:
            - {pkg: handoffd/poller, desc: imports point down}
            - {pkg: handoffd/internal/doctor, desc: imports point down}
            - {pkg: handoffd/internal/sender, desc: imports point down}
            - {pkg: handoffd/internal/restore, desc: imports point down}
        ledger:
          list-mode: lax
          files:
            - "**/internal/ledger/*.go"
            - "**/internal/schema/*.go"
            - "**/internal/errcode/*.go"
            - "!$test"
          deny:
            - {pkg: handoffd/, desc: imports point down}
          allow:
            - handoffd/store
            - handoffd/internal/errcode
            - handoffd/internal/connex
            - handoffd/internal/handoff
            - handoffd/internal/audit
            - handoffd/internal/mask
            - handoffd/internal/similar
            - handoffd/internal/null
            - handoffd/internal/rawjson
            - handoffd/internal/awake
        storage-and-service:
          list-mode: lax
          files:
            - "**/store/*.go"
            - "**/internal/connex/*.go"
            - "**/internal/config/*.go"
            - "!$test"
          deny:
            - {pkg: handoffd/, desc: imports point down}
          allow:
            - handoffd/migrations
            - handoffd/internal/config
            - handoffd/internal/handoff
            - handoffd/internal/audit
            - handoffd/internal/mask
            - handoffd/internal/similar
            - handoffd/internal/null
            - handoffd/internal/rawjson
            - handoffd/internal/awake
        rules:
          list-mode: lax
          files:
            - "**/internal/handoff/*.go"
            - "**/internal/audit/*.go"
            - "**/internal/mask/*.go"
            - "**/internal/similar/*.go"
            - "**/internal/null/*.go"
            - "**/internal/rawjson/*.go"
            - "!$test"
          deny:
            - {pkg: handoffd/, desc: imports point down}
          allow:
            - handoffd/internal/audit
            - handoffd/internal/null
            - handoffd/internal/rawjson
            - handoffd/internal/similar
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
