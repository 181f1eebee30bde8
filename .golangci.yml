version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, sloglint, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # These helpers assert a refusal themselves, and return it for a closer look.
      - {linters: [errcheck], text: '\.([Rr]efused|RequireRefusal)` is not checked'}
      # staticcheck knows only the tag options of encoding/json.
      - {linters: [staticcheck], text: 'SA5008: .* unknown `embed` tag option'}
  settings:
    sloglint:
      static-msg: true
      key-naming-case: snake
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        verifier:
          files: ["**/cmd/bylaw-verify/**", "**/internal/audit/**", "!$test"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: auditors verify without a database}
            - {pkg: go.temporal.io, desc: auditors verify without Temporal}
        mcp:
          files: ["${base-path}/mcp/**", "!$test"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: transports reach state only through the pipeline}
        workflows:
          files: ["${base-path}/workflows/**", "!$test"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: workflows must replay; effects belong in activities}
            - {pkg: net/http, desc: workflows must replay; effects belong in activities}
            - {pkg: github.com/ethereum/go-ethereum, desc: workflows must replay; effects belong in activities}
        activities:
          files: ["${base-path}/activities/**", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/mcp, desc: activities call the pipeline directly}
            - {pkg: github.com/mark3labs/mcp-go/server, desc: activities call the pipeline directly}
        below-transports:
          files: ["${base-path}/outbox/**", "${base-path}/anchoring/**", "**/internal/company/**", "**/internal/board/**", "**/internal/attest/**", "**/internal/hire/**", "**/internal/upstream/**", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/mcp, desc: transports depend on this package}
            - {pkg: github.com/bylaw/bylaw/workflows, desc: workflows depend on this package}
        pure:
          files: ["**/internal/policy/**", "**/internal/authority/**", "!$test"]
          deny:
            - {pkg: os, desc: rules do no I/O}
            - {pkg: net$, desc: rules do no I/O}
            - {pkg: net/http, desc: rules do no I/O}
            - {pkg: database/sql, desc: rules do no I/O}
            - {pkg: github.com/jackc/pgx, desc: rules do no I/O}
            - {pkg: go.temporal.io, desc: rules do no I/O}
            - {pkg: github.com/bylaw/bylaw/internal/ledger, desc: rules do no I/O}
        core:
          files: ["**/internal/ledger/**", "**/internal/govern/**", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/internal/company, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/internal/board, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/internal/attest, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/internal/hire, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/internal/upstream, desc: the core knows no domain package}
        slow-to-link:
          files: ["$all", "!**/internal/embedded/*.go"]
          deny:
            - {pkg: go.temporal.io/server, desc: only internal/embedded links the Temporal server}
