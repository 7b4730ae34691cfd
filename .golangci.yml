version: "2"

run:
  timeout: 15m
  build-tags: [soak]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tenure-project/tenure]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
  - bodyclose
  - containedctx
  - copyloopvar
  - depguard
  - dupl
  - durationcheck
  - errorlint
  - forbidigo
  - gocognit
  - gocritic
  - gosec
  - intrange
  - misspell
  - nilerr
  - nolintlint
  - revive
  - thelper
  - unconvert
  - unparam
  - usestdlibvars
  - wastedassign

  settings:
    depguard:
      rules:
        api:
          files: ["**/api/**"]
          deny:
          - {pkg: k8s.io/client-go, desc: the public types import no client}
          - {pkg: sigs.k8s.io/controller-runtime, desc: the public types import no client}
          - {pkg: github.com/tenure-project/tenure/internal, desc: imports point towards api/}
        pure:
          list-mode: lax
          files:
          - "**/internal/tenancy/**"
          - "**/internal/access/**"
          - "**/internal/policy/**"
          - "**/internal/quota/**"
          - "**/internal/desired/**"
          - "**/internal/replication/**"
          - "**/internal/pool/**"
          - "**/internal/conversion/**"
          allow:
          - github.com/tenure-project/tenure/internal/tenancy
          - github.com/tenure-project/tenure/internal/access
          - github.com/tenure-project/tenure/internal/policy
          - github.com/tenure-project/tenure/internal/quota
          - github.com/tenure-project/tenure/internal/desired
          - github.com/tenure-project/tenure/internal/replication
          - k8s.io/client-go/util/jsonpath
          - github.com/tenure-project/tenure/internal/pool
          - github.com/tenure-project/tenure/internal/conversion
          deny:
          - {pkg: k8s.io/client-go, desc: decisions are pure and use no client}
          - {pkg: sigs.k8s.io/controller-runtime, desc: decisions are pure and use no client}
          - {pkg: net/http, desc: decisions are pure and do no I/O}
          - {pkg: os, desc: decisions are pure and do no I/O}
          - {pkg: github.com/tenure-project/tenure/internal, desc: pure packages import only each other and api/}
        controllers:
          files: ["**/internal/controller/**", "**/internal/admission/**"]
          deny:
          - {pkg: github.com/tenure-project/tenure/internal/proxy, desc: tenancy knows nothing of the proxy}
        everywhere:
          deny:
          - {pkg: k8s.io/kubernetes, desc: it needs replace directives and so breaks go install}
    forbidigo:
      forbid:
      - {pattern: ControllerManagedBy|DefaultTypedControllerRateLimiter, msg: controller.Build and controller.BackOff bound the wait for a retry}
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
      - G104 # errcheck covers it.
      - G115 # Counts of objects and port numbers fit their types.
      - G204 # Running programs that the user chose is the job of the sandbox.
      - G304 # So is reading files that they named.
      - G702 # The same two, found by taint analysis.
      - G703
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets: [std-error-handling]
    rules:
    - path: _test\.go
      linters: [gosec]
