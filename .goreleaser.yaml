version: 2
project_name: tenure

builds:
- id: tenure
  main: ./cmd/tenure
  env: [CGO_ENABLED=0]
  goos: [linux, darwin]
  goarch: [amd64, arm64]
  # Go takes the version from the tag, even if GOFLAGS says not to.
  flags: [-trimpath, -buildvcs=true]
  ldflags: [-s -w]
  mod_timestamp: "{{ .CommitTimestamp }}"

archives:
- formats: [tar.gz]
  name_template: "{{ .ProjectName }}_{{ .Os }}_{{ .Arch }}"
  files:
  - LICENSE
  - README.md
  # A link to tenure. With it on PATH, `kubectl tenure` works.
  - {src: .github/release/kubectl-tenure, strip_parent: true}

checksum:
  name_template: checksums.txt

release:
  prerelease: auto
