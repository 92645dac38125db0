# VERSION=1.2.3 goreleaser release --snapshot --clean   builds everything into dist/
version: 2
project_name: handoffd

builds:
  - main: ./cmd/handoffd
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    hooks:
      # A Claude Desktop bundle is a zip file, but an archive below could not end in .mcpb.
      post: >-
        go run ./cmd/bundle '{{ .Path }}' {{ .Os }} {{ .Version }}
        dist/handoffd_{{ .Version }}_{{ .Os }}_{{ .Arch }}.mcpb

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs, internal/logbook/mirror.sql]

nfpms:
  - formats: [deb]
    # The format requires this field; it names the project, not a person.
    maintainer: handoffd
    description: Tracks what AI agents hand off to ConnexAgents
    section: utils
    contents:
      - src: README.md
        dst: /usr/share/doc/handoffd/README.md
      - src: CHANGELOG.md
        dst: /usr/share/doc/handoffd/CHANGELOG.md
      - src: internal/logbook/mirror.sql
        dst: /usr/share/doc/handoffd/internal/logbook/mirror.sql
      - src: docs
        dst: /usr/share/doc/handoffd/docs
        type: tree

# Without a git remote GoReleaser reads neither tags nor the commit.
snapshot:
  version_template: '{{ envOrDefault "VERSION" "0.0.0-dev" }}'

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.mcpb

# Nothing is published: dist/ is the release.
changelog:
  disable: true
release:
  disable: true
