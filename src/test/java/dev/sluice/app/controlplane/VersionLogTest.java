package dev.sluice.app.controlplane;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.kafka.VersionedJsonCodec;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class VersionLogTest {
  private static final String VALID_YAML = "[{name: default, limits: unlimited}]";

  private final List<VersionLog.InvalidRecord> invalidRecords = new ArrayList<>();
  private final VersionLog<PolicyVersion> versionLog =
      new VersionLog<>("policies", version -> version.parsePolicies(1), 3, invalidRecords::add);
  private long offset;

  private void appendVersion(String key, long version, String yaml) {
    appendRecord(
        key, VersionedJsonCodec.encode(new PolicyVersion(1, version, 0, key, "", "", false, yaml)));
  }

  private void appendRecord(String key, byte[] value) {
    versionLog.applyRecord(key, value, offset++, PolicyRecordParser::parsePolicies);
  }

  @Test
  void acceptsOnlyTheFirstRecordOfAVersion() {
    appendVersion("first", 1, VALID_YAML);
    appendVersion("second", 1, VALID_YAML);
    assertThat(versionLog.findNewest().orElseThrow().by()).isEqualTo("first");
    assertThat(versionLog.wasAccepted("second")).isFalse();
    assertThat(versionLog.getObsoleteKeys()).containsExactly("second");
    assertThat(versionLog.findUnresolvedInvalidRecord(-1)).isEmpty();
  }

  @Test
  void skipsInvalidPoliciesButReservesTheirVersionNumber() {
    appendVersion("valid", 1, VALID_YAML);
    appendVersion("invalid", 2, "[{name: default, limits: [{rate: fast}]}]");
    appendVersion("out-of-range", Long.MAX_VALUE, VALID_YAML);
    assertThat(versionLog.getHistory()).extracting(PolicyVersion::by).containsExactly("valid");
    assertThat(invalidRecords).extracting(VersionLog.InvalidRecord::offset).containsExactly(2L, 1L);
    assertThat(invalidRecords.getLast().reason()).contains("\"fast\" is not a rate");
    assertThat(versionLog.findUnresolvedInvalidRecord(-1).orElseThrow().reason())
        .contains("is out of range");
    appendVersion("corrected", versionLog.getNextVersion(), VALID_YAML);
    assertThat(versionLog.findNewest().orElseThrow().version()).isEqualTo(3);
    assertThat(versionLog.findUnresolvedInvalidRecord(-1)).isEmpty();
  }

  @Test
  void listsObsoleteKeysOldestFirst() {
    IntStream.rangeClosed(1, 5)
        .forEach(version -> appendVersion("v" + version, version, VALID_YAML));
    assertThat(versionLog.getObsoleteKeys()).containsExactly("v1", "v2", "v3");
    appendRecord("v1", null);
    assertThat(versionLog.getHistory()).hasSize(4);
  }

  @Test
  void skipsNewerFormatButReservesItsVersionNumber() {
    appendVersion("valid", 1, VALID_YAML);
    appendRecord("policies/2/a", "{\"format\":2}".getBytes(UTF_8));
    assertThat(versionLog.findNewest().orElseThrow().version()).isEqualTo(1);
    assertThat(versionLog.findUnresolvedInvalidRecord(-1).orElseThrow().reason())
        .contains("format version 2");
    assertThat(versionLog.getNextVersion()).isEqualTo(3);
  }

  @Test
  void acceptsSuccessorOfMaximumVersionAfterCompaction() {
    offset = 5;
    appendVersion("after-compaction", VersionedDocument.VERSION_BASE + 5, VALID_YAML);
    appendVersion("next", versionLog.getNextVersion(), VALID_YAML);
    assertThat(versionLog.getHistory()).hasSize(2);
  }

  @Test
  void removesVersionWhoseKeyIsOverwritten() {
    appendVersion("first", 1, VALID_YAML);
    appendVersion("second", 2, VALID_YAML);
    appendRecord("second", new byte[0]);
    assertThat(versionLog.getHistory()).extracting(PolicyVersion::by).containsExactly("first");
  }
}
