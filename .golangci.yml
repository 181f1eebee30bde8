version: "2"

run:
  allow-parallel-runners: true

issues:
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, nolintlint, sloglint, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # These helpers assert a refusal themselves, and return it for a closer look.
      - {linters: [errcheck], text: '\.([Rr]efused|RequireRefusal)` is not checked'}
      # staticcheck knows only the tag options of encoding/json.
      - {linters: [staticcheck], text: 'SA5008: .* unknown `embed` tag option'}
      - {linters: [forbidigo], path: '_test\.go$|^internal/(ledger|testing|server/embedded|server/recovery/backup)/'}
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        # A ledger.DB has these methods without any import of pgx.
        - {pattern: '\.(Query|QueryRow|Exec|SendBatch|CopyFrom|Begin|BeginTx|Acquire\w*)$', pkg: 'pgxpool$', msg: SQL belongs in internal/ledger}
    sloglint:
      static-msg: true
      key-naming-case: snake
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        rules:
          files: ["${base-path}/internal/rules/**", "!$test"]
          deny:
            - {pkg: os, desc: rules do no I/O}
            - {pkg: net$, desc: rules do no I/O}
            - {pkg: net/http, desc: rules do no I/O}
            - {pkg: go.temporal.io, desc: rules do no I/O}
            - {pkg: github.com/bylaw/bylaw/internal/ledger$, desc: the verifier shares the rules}
            - {pkg: github.com/bylaw/bylaw/internal/ledger/store, desc: the verifier shares the rules}
            - {pkg: github.com/bylaw/bylaw/internal/govern, desc: the verifier shares the rules}
            - {pkg: github.com/bylaw/bylaw/internal/board, desc: the verifier shares the rules}
            - {pkg: github.com/bylaw/bylaw/internal/company, desc: the verifier shares the rules}
            - {pkg: github.com/bylaw/bylaw/internal/server, desc: the verifier shares the rules}
        verifier:
          files: ["${base-path}/cmd/bylaw-verify/**", "${base-path}/internal/verify/**", "${base-path}/internal/ledger/records/**", "${base-path}/anchoring/witness/**", "!$test"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: auditors verify without a database}
            - {pkg: github.com/bylaw/bylaw/internal/ledger$, desc: auditors verify without a database}
            - {pkg: github.com/bylaw/bylaw/internal/ledger/store, desc: auditors verify without a database}
            - {pkg: github.com/bylaw/bylaw/internal/govern, desc: auditors verify without a database}
            - {pkg: go.temporal.io, desc: auditors verify without Temporal}
        agent:
          # A hook starts for every action of an agent, so these import nothing large.
          list-mode: strict
          files: ["${base-path}/cmd/bylaw-agent/**", "${base-path}/internal/agent/**", "${base-path}/mcp/client/**", "${base-path}/mcp/wire/**", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - mvdan.cc/sh/v3
            - github.com/bylaw/bylaw/internal/agent
            - github.com/bylaw/bylaw/internal/rules/links
            - github.com/bylaw/bylaw/internal/rules/printable
            - github.com/bylaw/bylaw/internal/rules/shell
            - github.com/bylaw/bylaw/mcp/client
            - github.com/bylaw/bylaw/mcp/wire
        ledger:
          files: ["${base-path}/internal/ledger/**", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/internal/govern, desc: the pipeline is built on the ledger}
        core:
          files: ["${base-path}/internal/ledger/**", "${base-path}/internal/govern/*.go", "${base-path}/internal/govern/args/**", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/internal/company, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/internal/board, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/mcp, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/outbox, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/anchoring, desc: the core knows no domain package}
            - {pkg: github.com/bylaw/bylaw/workflows, desc: the core knows no domain package}
        board:
          files: ["${base-path}/internal/board/*.go", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/internal/company, desc: the company is built on the board}
        domain:
          files: ["${base-path}/outbox/**", "${base-path}/anchoring/**", "${base-path}/internal/company/**", "${base-path}/internal/board/**", "${base-path}/mcp/gateway/**", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/mcp$, desc: transports depend on this package}
            - {pkg: github.com/bylaw/bylaw/workflows$, desc: workflows depend on this package}
            - {pkg: github.com/bylaw/bylaw/activities, desc: workflows depend on this package}
            - {pkg: github.com/bylaw/bylaw/internal/server/app, desc: wiring depends on this package}
            - {pkg: github.com/bylaw/bylaw/internal/cli, desc: wiring depends on this package}
        sql:
          files: ["$all", "!$test", "!${base-path}/internal/ledger/**", "!${base-path}/internal/server/embedded/**", "!${base-path}/internal/server/recovery/backup/**", "!${base-path}/internal/testing/**"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: SQL belongs in internal/ledger behind a named function}
            - {pkg: database/sql$, desc: SQL belongs in internal/ledger behind a named function}
        workflows:
          files: ["${base-path}/workflows/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: workflows must replay; effects belong in activities}
            - {pkg: github.com/ethereum/go-ethereum, desc: workflows must replay; effects belong in activities}
        activities:
          files: ["${base-path}/activities/**", "!$test"]
          deny:
            - {pkg: github.com/bylaw/bylaw/mcp$, desc: activities call the pipeline directly}
            - {pkg: github.com/mark3labs/mcp-go/server, desc: activities call the pipeline directly}
        testing:
          files: ["$all", "!$test", "!${base-path}/internal/testing/**", "!${base-path}/cmd/bylaw-bench/**", "!${base-path}/anchoring/witness/witnesstest/**"]
          deny:
            - {pkg: github.com/bylaw/bylaw/internal/testing, desc: the product links no test support}
        slow-to-link:
          files: ["$all", "!${base-path}/internal/server/embedded/*.go"]
          deny:
            - {pkg: go.temporal.io/server, desc: only internal/server/embedded links the Temporal server}
