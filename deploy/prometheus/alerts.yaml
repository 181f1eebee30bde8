# Every process reports the same company, so gauges are taken with max.
# These rules expect the scrape job to be named bylaw.
groups:
  - name: bylaw
    rules:
      - alert: BylawDown
        expr: up{job="bylaw"} == 0 or bylaw_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A process is down, cannot reach Postgres, or lacks the ledger's key.
          action: Read its log, which names the cause. If that is the disk, make room and start it again.
      - alert: BylawLedgerLostRecords
        expr: max(bylaw_anchor_alarm) == 1 or max(bylaw_gap_open) == 1
        labels: {severity: critical}
        annotations:
          summary: The ledger was restored, cut or rewritten, and anchoring has stopped.
          action: See `bylaw status`. After a restore, a member runs `bylaw board acknowledge`.
      - alert: BylawUnanchored
        # Three missed runs at the default ANCHOR_EVERY.
        expr: max(bylaw_unanchored_age_seconds) > 3 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records have gone three hours without an anchor.
          action: Run `bylaw anchor`, which says which witness fails and why.
      - alert: BylawOutboxBacklog
        expr: max(bylaw_outbox_backlog) > 100 or max(bylaw_temporal_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workflows are not being woken. Calls still commit.
          action: Bring Temporal back. The backlog then clears by itself.
      - alert: BylawItemsOverdue
        expr: max(bylaw_overdue_items) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workflows have not moved items on in time.
          action: See that a worker runs. `bylaw status` names the items, and a workflow that you terminate starts afresh.
      - alert: BylawRefusals
        # A draft proposal, a held call and a pause are refusals by design.
        expr: >-
          sum(rate(bylaw_calls_total{outcome!~"OK|FAILED|PROPOSAL_REQUIRED|PENDING|PAUSED"}[10m]))
          > 0.2 * sum(rate(bylaw_calls_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of calls are refused. An agent may be lost, or probing.
          action: Find the seat with `bylaw log --since 1h`. A member stops it with `bylaw board revoke SEAT`.
      - alert: BylawCallsFailing
        expr: sum(rate(bylaw_calls_total{outcome=~"BUSY|INTERNAL"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls are turned away as BUSY, or fail inside bylaw.
          action: See `bylaw status`, and the log.
      - alert: BylawProposalWaiting
        expr: max(bylaw_oldest_pending_proposal_age_seconds) > 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: A proposal has waited a day for the board.
          action: A member runs `bylaw board list`, and votes.
      - alert: BylawOutcomeUnknown
        expr: max(bylaw_unknown_outcomes) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nobody knows whether an outside effect happened.
          action: Ask the receiver about each item that `bylaw status` names. A member then runs `bylaw board resolve ID done|failed`.
      - alert: BylawApprovedCallWaiting
        # A pause holds approved calls by design.
        expr: max(bylaw_oldest_approved_waiting_age_seconds) > 1800 unless max(bylaw_paused) == 1
        labels: {severity: warning}
        annotations:
          summary: A call that the board approved half an hour ago has not begun.
          action: See `bylaw status`, which says what it waits for.
      - alert: BylawPostsFailed
        expr: max(bylaw_failed_posts) > 0
        labels: {severity: warning}
        annotations:
          summary: The forum has not taken a post.
          action: Mend the cause. A member then runs `bylaw board requeue ID`.
      - alert: BylawClockWentBack
        expr: max(bylaw_clock_went_back) == 1
        labels: {severity: critical}
        annotations:
          summary: The database's clock went back, which pauses the company.
          action: Set that clock right. A member then runs `bylaw board resume`.
      - alert: BylawClockSkew
        expr: abs(bylaw_clock_skew_seconds) > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The database's clock and a process's disagree. Every deadline follows the database's.
          action: Check the time service on both machines.
      # Only the embedded database reports its disk. Watch your own Postgres's on its server.
      - alert: BylawDiskLow
        expr: max(bylaw_disk_low) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The database's disk has under 5%, 2 GiB or two weeks left.
          action: Make room, or move the data folder to a larger disk. `bylaw status` has the days left.
      - alert: BylawDiskFull
        expr: max(bylaw_disk_full) == 1
        labels: {severity: critical}
        annotations:
          summary: The database's disk is full, and agents' calls are refused.
          action: Make room, and calls go on by themselves. Meanwhile `bylaw backup` to another disk works.
