package dev.sluice.app.controlplane;

import dev.sluice.internal.log.LogThrottle;
import dev.sluice.internal.text.ControlCharacterFilter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs the invalid records of one topic, at a bounded rate. Thread-safe. */
public final class InvalidRecordLogger {
  private static final Logger LOG = LoggerFactory.getLogger(InvalidRecordLogger.class);
  private static final int MAX_LINES_PER_MINUTE = 100;

  private final String topic;
  private final LogThrottle recordThrottle = new LogThrottle(MAX_LINES_PER_MINUTE);
  private final LogThrottle suppressionNoticeThrottle = new LogThrottle(1);

  public InvalidRecordLogger(String topic) {
    this.topic = topic;
  }

  /**
   * Formats the log line for an invalid record. {@code problem} completes the sentence about the
   * record, as in "is ignored: REASON".
   */
  String formatMessage(int partition, long offset, String problem) {
    return ControlCharacterFilter.sanitizeLine(
        "On topic %s, partition %d, the record at offset %d %s"
            .formatted(topic, partition, offset, problem));
  }

  public void logRecord(int partition, long offset, String problem) {
    if (recordThrottle.tryAcquire()) {
      LOG.warn(formatMessage(partition, offset, problem));
    } else if (suppressionNoticeThrottle.tryAcquire()) {
      LOG.warn("Topic {} has more invalid records, which are not logged for up to a minute", topic);
    }
  }
}
