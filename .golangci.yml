version: "2"

run:
  timeout: 15m
  build-tags: [soak, node]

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
  - lll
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
        core:
          list-mode: lax
          files: ["**/internal/core/**"]
          allow:
          - github.com/tenure-project/tenure/internal/core
          - k8s.io/client-go/util/jsonpath
          deny:
          - {pkg: github.com/tenure-project/tenure/internal, desc: core imports only api/}
          - {pkg: k8s.io/client-go, desc: decisions are pure and use no client}
          - {pkg: sigs.k8s.io/controller-runtime, desc: decisions are pure and use no client}
          - {pkg: net/http, desc: decisions are pure and do no I/O}
          - {pkg: os, desc: decisions are pure and do no I/O}
        kube:
          list-mode: lax
          files: ["**/internal/kube/**"]
          allow:
          - github.com/tenure-project/tenure/internal/core
          - github.com/tenure-project/tenure/internal/kube
          deny:
          - {pkg: github.com/tenure-project/tenure/internal, desc: kube imports only core}
        netbird:
          list-mode: lax
          files: ["**/internal/netbird/**"]
          allow:
          - github.com/tenure-project/tenure/internal/core
          - github.com/tenure-project/tenure/internal/kube
          - github.com/tenure-project/tenure/internal/netbird
          deny:
          - {pkg: github.com/tenure-project/tenure/internal, desc: netbird imports only core and kube}
        manager:
          list-mode: lax
          files: ["**/internal/manager/**"]
          allow:
          - github.com/tenure-project/tenure/internal/core
          - github.com/tenure-project/tenure/internal/kube
          - github.com/tenure-project/tenure/internal/manager
          - github.com/tenure-project/tenure/internal/netbird
          deny:
          - {pkg: github.com/tenure-project/tenure/internal, desc: the manager knows neither the proxy nor the commands}
        proxy:
          list-mode: lax
          files: ["**/internal/proxy/**"]
          allow:
          - github.com/tenure-project/tenure/internal/core
          - github.com/tenure-project/tenure/internal/kube
          - github.com/tenure-project/tenure/internal/proxy
          - github.com/tenure-project/tenure/internal/netbird
          deny:
          - {pkg: github.com/tenure-project/tenure/internal, desc: the proxy knows neither the manager nor the commands}
        wiring:
          files: ["**/internal/manager/*/**", "**/internal/proxy/*/**"]
          deny:
          - {pkg: github.com/tenure-project/tenure/internal/netbird, desc: only the top of a server wires NetBird in}
        everywhere:
          deny:
          - {pkg: k8s.io/kubernetes, desc: it needs replace directives and so breaks go install}
    forbidigo:
      forbid:
      - {pattern: ControllerManagedBy|DefaultTypedControllerRateLimiter, msg: controller.Build and controller.BackOff bound the wait for a retry}
    gocognit:
      min-complexity: 30
    gocritic:
      enabled-checks: [initClause]
    lll:
      line-length: 140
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
      linters: [gosec, lll]
    # A marker of controller-gen cannot be wrapped.
    - path: ^api/
      linters: [lll]
