version: "2"

run:
  build-tags: [bench, dist, pulumi]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Sleep|After|Tick|NewTicker)$
          msg: wait and retry through backends/wait
        - pattern: ^(fmt\.Print.*|print|println)$
          msg: a provider's standard output belongs to the plugin protocol
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (_test\.go$|^main\.go$|^(internal|scripts|backends/wait|provider/acceptance)/|^backends/[^/]+/[^/]+test/)
        linters: [forbidigo]
      - path: _test\.go$
        linters: [gocognit, noctx]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [terraform-provider-ensure]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
