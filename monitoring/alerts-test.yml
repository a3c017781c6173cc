# promtool test rules monitoring/alerts-test.yml
# Each test asserts that no alert fires at minute 18, and that exactly one fires at minute 40.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="sluice", instance="a"}', values: 1x20 0x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceDown"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_ready{deployment="d"}', values: 1x10 0 0 1x7 0x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceNotReady"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_input_lag_events{deployment="d", topic="in"}', values: 5000x20 9000x40}
      - {series: 'sluice_offered_total{deployment="d", policy="p"}', values: 0+6000x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceFallingBehind"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_backlog_age_seconds{deployment="d"}', values: 0+40x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceBacklogOld"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_tenant_offered_per_second{deployment="d", tenant="t"}', values: 150x20 300x40}
      - {series: 'sluice_tenant_released_per_second{deployment="d", tenant="t"}', values: 100x60}
      - {series: 'sluice_tenant_backlog_events{deployment="d", tenant="t"}', values: 5000x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceTenantFlooding"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_dead_letters_total{deployment="d", reason="over-limit"}', values: 0+100x60}
      - {series: 'sluice_dead_letters_total{deployment="d", reason="expired"}', values: 0x35 1x25}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceDeadLetters"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_dead_letter_paused_tenants{deployment="d"}', values: 0x20 1x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluicePausedByDeadLetter"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_lost_events{deployment="d", partition="0", instance="a"}', values: 7x10 stale}
      - {series: 'sluice_lost_events{deployment="d", partition="0", instance="b"}', values: _x11 7x20 9x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceEventsLost"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_deleted_unread_timestamp_seconds{deployment="d", topic="retry"}', values: 0x70}
      - {series: 'sluice_deleted_unread_timestamp_seconds{deployment="d", topic="in"}', values: _x30 1790x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceUnreadRecordsDeleted"}', value: 1}]
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 65m}

  - interval: 1m
    input_series:
      - {series: 'sluice_policy_version{deployment="d", instance="a"}', values: 1x20 2x40}
      - {series: 'sluice_policy_version{deployment="d", instance="b"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluicePoliciesDiffer"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_policy_problem{deployment="d", cause="file"}', values: 0x20 1x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluicePolicyProblem"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_downstream_breaker_open{deployment="d"}', values: 0x20 1x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceBreakerOpen"}', value: 1}]

  - interval: 1m
    input_series:
      - {series: 'sluice_downstream_signal_missing{deployment="d"}', values: 0x20 1x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 18m}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{alertname="SluiceHealthUnknown"}', value: 1}]
