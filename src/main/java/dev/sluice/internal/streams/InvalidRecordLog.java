package dev.sluice.internal.streams;

import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.log.LogThrottle;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs the topic, partition and offset of an invalid record, at a limited rate. It never logs the
 * content, which may be sensitive. The limiter's statistics count every such record.
 */
final class InvalidRecordLog {
  private static final Logger LOG = LoggerFactory.getLogger(InvalidRecordLog.class);

  private final LogThrottle throttle;

  InvalidRecordLog(int linesPerMinute) {
    throttle = new LogThrottle(linesPerMinute);
  }

  InvalidRecordLog() {
    this(100);
  }

  void logIgnored(RecordOrigin location, String cause) {
    logRecord("Ignored", location, cause);
  }

  void logDeadLettered(RecordOrigin location, String cause) {
    logRecord("Dead-lettered", location, cause);
  }

  private void logRecord(String action, RecordOrigin location, String cause) {
    if (throttle.tryAcquire()) {
      LOG.warn(
          "{} the record at topic {}, partition {}, offset {}: {}",
          action,
          location.topic(),
          location.partition(),
          location.offset(),
          cause);
    }
  }
}
