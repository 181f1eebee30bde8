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
      - alert: BylawLedgerLostRecords
        expr: max(bylaw_anchor_alarm) == 1 or max(bylaw_gap_open) == 1
        labels: {severity: critical}
        annotations:
          summary: The ledger was restored, cut or rewritten, and anchoring has stopped. See `bylaw status`.
      - alert: BylawUnanchored
        # Three missed runs at the default ANCHOR_EVERY.
        expr: max(bylaw_unanchored_age_seconds) > 3 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records have gone three hours without an anchor.
      - alert: BylawOutboxBacklog
        expr: max(bylaw_outbox_backlog) > 100 or max(bylaw_temporal_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workflows are not being woken. Calls still commit; check Temporal.
      - alert: BylawItemsOverdue
        expr: max(bylaw_overdue_items) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workflows have not moved items on in time. See the log, and the Temporal UI.
      - alert: BylawRefusals
        # A draft proposal, a held call and a pause are refusals by design.
        expr: >-
          sum(rate(bylaw_calls_total{outcome!~"OK|FAILED|PROPOSAL_REQUIRED|PENDING|PAUSED"}[10m]))
          > 0.2 * sum(rate(bylaw_calls_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of calls are refused. An agent may be lost, or probing.
      - alert: BylawCallsFailing
        expr: sum(rate(bylaw_calls_total{outcome=~"BUSY|INTERNAL"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls are turned away as BUSY, or fail inside bylaw. See the log.
      - alert: BylawProposalWaiting
        expr: max(bylaw_oldest_pending_proposal_age_seconds) > 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: A proposal has waited a day for the board.
      - alert: BylawOutcomeUnknown
        expr: max(bylaw_unknown_outcomes) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nobody knows whether an outside effect happened. A member must resolve it.
