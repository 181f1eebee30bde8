# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy company raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="bylaw"}', values: 1x30}
      - {series: bylaw_temporal_up, values: 1x30}
      - {series: bylaw_outbox_backlog, values: 3x30}
      - {series: bylaw_disk_low, values: 0x30}
      - {series: bylaw_clock_skew_seconds, values: -1x30}
      - {series: bylaw_paused, values: 1x30}
      - {series: bylaw_oldest_approved_waiting_age_seconds, values: 2000+60x30}
      - {series: bylaw_unanchored_age_seconds, values: 0+60x30}
      - {series: 'bylaw_calls_total{outcome="OK"}', values: 0+100x30}
      - {series: 'bylaw_calls_total{outcome="PROPOSAL_REQUIRED"}', values: 0+100x30}
      - {series: 'bylaw_calls_total{outcome="INVALID"}', values: 0+5x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - {series: bylaw_database_up, values: 0x30}
      - {series: bylaw_gap_open, values: 1x30}
      - {series: bylaw_outbox_backlog, values: 500x30}
      - {series: bylaw_unanchored_age_seconds, values: 11000+60x30}
      - {series: bylaw_oldest_pending_proposal_age_seconds, values: 90000+60x30}
      - {series: bylaw_unknown_outcomes, values: 1x30}
      - {series: bylaw_overdue_items, values: 1x30}
      - {series: bylaw_paused, values: 0x30}
      - {series: bylaw_oldest_approved_waiting_age_seconds, values: 2000+60x30}
      - {series: bylaw_failed_posts, values: 1x30}
      - {series: bylaw_clock_went_back, values: 1x30}
      - {series: bylaw_clock_skew_seconds, values: -90x30}
      - {series: bylaw_disk_low, values: 1x30}
      - {series: bylaw_disk_full, values: 1x30}
      - {series: 'bylaw_calls_total{outcome="OK"}', values: 0+100x30}
      - {series: 'bylaw_calls_total{outcome="FORBIDDEN"}', values: 0+50x30}
      - {series: 'bylaw_calls_total{outcome="BUSY"}', values: 0+1x30}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30m
        exp_samples: [{labels: '{}', value: 15}]
