# Builds the files that the Terraform Registry expects of a release.
version: 2
project_name: terraform-provider-crusoe

builds:
  - binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows, freebsd]
    goarch: [amd64, arm64]

archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    # So that the docs need no clone.
    files: [LICENSE, README.md, CHANGELOG.md, docs, examples]

checksum:
  algorithm: sha256
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

# Terraform never selects a pre-release version by itself, so a snapshot gets a plain one.
snapshot:
  version_template: "{{ incpatch .Version }}"

signs:
  - artifacts: checksum
    # A snapshot is not signed, and needs no key.
    cmd: sh
    args:
      - -c
      - '{{ if not .IsSnapshot }}gpg --batch --local-user "$GPG_FINGERPRINT" --output "$0" --detach-sign "$1"{{ end }}'
      - ${signature}
      - ${artifact}

release:
  extra_files: *manifest

changelog:
  disable: true
