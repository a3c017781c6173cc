package dev.sluice.app.deployment;

import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/** Lets tests in any package write a deployment record as Sluice does. */
public final class ChecksumFixtures {
  private ChecksumFixtures() {}

  public static Header createHeader(String topicId, long revision, String key, byte[] value) {
    return new RecordHeader(
        RecordChecksum.HEADER, RecordChecksum.createHeader(topicId, revision, key, value));
  }
}
