# Each `runbook` annotation is the anchor of a section in topology-docs/operations.md.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}"
          runbook: nothing-comes-out

      - alert: SluiceNotReady
        expr: sluice_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.deployment }} is not ready"
          runbook: nothing-comes-out

      - alert: SluiceFallingBehind
        expr: >-
          max by (deployment, topic) (sluice_input_lag_events)
          > on (deployment) group_left
          1000 + 60 * sum by (deployment) (rate(sluice_offered_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The consumer lag of {{ $labels.deployment }} on {{ $labels.topic }} exceeds one minute of input"
          runbook: every-tenant-is-late

      - alert: SluiceBacklogOld
        expr: max by (deployment) (sluice_backlog_age_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The oldest event in the backlog of {{ $labels.deployment }} has waited {{ $value | humanizeDuration }}"
          runbook: one-tenant-is-late

      - alert: SluiceTenantFlooding
        expr: >-
          max by (deployment, tenant) (sluice_tenant_offered_per_second)
          > 2 * max by (deployment, tenant) (sluice_tenant_released_per_second)
          and max by (deployment, tenant) (sluice_tenant_backlog_events) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The offered rate of tenant {{ $labels.tenant }} in {{ $labels.deployment }} is over twice its release rate"
          runbook: a-tenant-is-flooding

      - alert: SluiceDeadLetters
        expr: >-
          sum by (deployment, reason)
          (increase(sluice_dead_letters_total{reason!~"over-limit|blocked|purged"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} is dead-lettering events with reason {{ $labels.reason }}"
          runbook: events-are-dead-lettered

      - alert: SluicePausedByDeadLetter
        expr: sum by (deployment) (sluice_dead_letter_paused_tenants) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tenant(s) of {{ $labels.deployment }} are paused after a dead letter"
          runbook: one-tenant-is-late

      - alert: SluiceEventsLost
        expr: >-
          max by (deployment, partition) (sluice_lost_events)
          > min by (deployment, partition) (min_over_time(sluice_lost_events[30m]))
        labels: {severity: critical}
        annotations:
          summary: "Events of {{ $labels.deployment }} were deleted from its retry topic before they were consumed"
          runbook: events-are-missing

      # Compares a timestamp instead of using increase(), which would miss a deletion that is
      # detected at startup, before the first scrape.
      - alert: SluiceUnreadRecordsDeleted
        expr: >-
          max by (deployment, topic) (sluice_deleted_unread_timestamp_seconds > 0) > time() - 1800
        labels: {severity: critical}
        annotations:
          summary: "Records of {{ $labels.topic }} were deleted before {{ $labels.deployment }} read them"
          runbook: events-are-missing

      - alert: SluicePoliciesDiffer
        expr: max by (deployment) (sluice_policy_version) != min by (deployment) (sluice_policy_version)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The instances of {{ $labels.deployment }} enforce different policy versions"
          runbook: a-policy-change-has-no-effect

      - alert: SluicePolicyProblem
        expr: max by (deployment, cause) (sluice_policy_problem) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} cannot update its policies, and enforces the last valid version (cause: {{ $labels.cause }})"
          runbook: a-policy-change-has-no-effect

      - alert: SluiceBreakerOpen
        expr: max by (deployment) (sluice_downstream_breaker_open) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The circuit breaker of {{ $labels.deployment }} is open, so all tenants are held"
          runbook: the-downstream-holds-events

      - alert: SluiceHealthUnknown
        expr: max by (deployment) (sluice_downstream_signal_missing) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} cannot read the downstream health signal, so its cap will not increase"
          runbook: the-downstream-holds-events
