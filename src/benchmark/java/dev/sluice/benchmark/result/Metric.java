package dev.sluice.benchmark.result;

/** A measured quantity, with its column title and number format. */
public enum Metric {
  THROUGHPUT("events/s", "%,.0f"),
  CPU_PER_EVENT("CPU µs/event", "%.2f"),
  INGEST_THROUGHPUT("ingest, events/s", "%,.0f"),
  INGEST_CPU_PER_EVENT("ingest, CPU µs/event", "%.2f"),
  INPUT_COMMIT_THROUGHPUT("until the input is committed, events/s", "%,.0f"),
  RETRY_READ_BACK_THROUGHPUT("until the retry topic is read back, events/s", "%,.0f"),
  TAKEOVER_TIME("takeover, s", "%.1f"),
  DRAIN_THROUGHPUT("drain, events/s", "%,.0f"),
  DRAIN_CPU_PER_EVENT("drain, CPU µs/event", "%.2f"),
  DRAIN_END_TO_START_RATIO("drain rate, end ÷ start", "%.2f"),
  DRAIN_RATE_OF_LIMIT("drain, % of the allowed rate", "%.1f"),
  MEDIAN_TENANT_RATE("median tenant, % of its rate", "%.1f"),
  DRAIN_TIME("first to last release, s", "%.1f"),
  PEAK_RSS("peak resident MB", "%,.0f"),
  LATENCY_P50("p50 ms", "%,.0f"),
  LATENCY_P99("p99 ms", "%,.0f"),
  WARM_BURST_P99("p99 ms, warm JVM", "%,.0f"),
  COLD_BURST_P99("p99 ms, cold JVM", "%,.0f"),
  MAX_REQUEST_LATENCY("slowest request, ms", "%,.0f"),
  MIN_TENANT_RATE("slowest tenant, % of its rate", "%.1f"),
  RATE_ERROR("rate error, %", "%.2f"),
  RELEASE_JITTER_P99("p99 release jitter, ms", "%,.0f"),
  CAP_RAMP_UP_TIME("seconds to 90% of the cap", "%.1f"),
  CAP_UTILIZATION("cap utilization, %", "%.1f"),
  MAX_FAIR_SHARE_ERROR("max deviation from fair share, %", "%.1f"),
  LOW_RATE_TENANT_MAX_DELAY("low-rate tenant's max delay, ms", "%,.0f"),
  SETTLING_TIME("settling time, s", "%.0f"),
  STEADY_STATE_MAX_LAG("max lag after settling", "%,.0f"),
  CONSUMER_UTILIZATION("consumer utilization after settling, %", "%.0f"),
  IDLE_CPU("CPU, % of a core", "%.1f"),
  TRANSACTION_LOG_RECORDS("records in the transaction log", "%,.0f"),
  STARTUP_TIME("seconds to the first event", "%.2f"),
  COMMAND_TIME("seconds", "%.2f"),
  DECISION_THROUGHPUT("million decisions/s", "%.0f"),
  ALLOCATION_PER_DECISION("bytes allocated/decision", "%.1f");

  public final String title;
  public final String format;

  Metric(String title, String format) {
    this.title = title;
    this.format = format;
  }
}
