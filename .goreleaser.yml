version: 2
project_name: terraform-provider-ensure

builds:
  - binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [kustomize_disable_go_plugin_support]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [darwin, linux, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

# Registries verify a detached, binary signature of the checksums.
signs:
  - artifacts: checksum
    args: [--batch, --output, "${signature}", --detach-sign, "${artifact}"]

release:
  # Spelled out so that "goreleaser check" works in a clone with no remote.
  github:
    owner: '{{ envOrDefault "GITHUB_REPOSITORY_OWNER" "local" }}'
    name: terraform-provider-ensure
  prerelease: auto
  extra_files: *manifest

# CHANGELOG.md is written by hand.
changelog:
  disable: true
