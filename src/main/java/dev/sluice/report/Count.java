package dev.sluice.report;

/** The event counters that a limiter keeps for each policy. */
public enum Count {
  /** Events that arrived at the limiter. */
  OFFERED,
  /** Events released immediately. */
  PASSED,
  /** Events released after a wait. */
  DELAYED,
  /** Events discarded as excess. */
  DROPPED,
  /** Events sent to the dead-letter topic. */
  DEAD_LETTERED,
  /** Excess events that joined a backlog. Their final outcome is counted later. */
  RETRIED,
  /** Events that arrived again because a consumer sent them back. */
  SENT_BACK,
  /** Events that a shadow policy would have made wait in place. */
  WOULD_WAIT,
  /** Events that a shadow policy would have sent through the retry topic. */
  WOULD_RETRY,
  /** Events that a shadow policy would have dropped. */
  WOULD_DROP,
  /** Events that a shadow policy would have dead-lettered. */
  WOULD_DEAD_LETTER
}
