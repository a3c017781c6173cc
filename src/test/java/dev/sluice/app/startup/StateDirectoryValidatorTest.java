package dev.sluice.app.startup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.runtime.monitor.ProcessSuspensionDetector;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.admin.Config;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StateDirectoryValidatorTest {
  @ParameterizedTest
  @CsvSource({"1000, 9000, 7000, 7000", "8000, 9000, 7000, 8000", "1000, 9000, , 1000"})
  void setsTaskTimestampToLaterOfCloseAndOldestStoreFlush(
      long closedMs,
      long backlogMs,
      Long tenantsMs,
      long expectedMs,
      @TempDir Path applicationDirectory)
      throws IOException {
    Path task = applicationDirectory.resolve("0_3");
    Path backlog = Files.createDirectories(task.resolve("rocksdb/limiter-backlog"));
    Path tenants = Files.createDirectories(task.resolve("rocksdb/limiter-tenants"));
    setModifiedTime(Files.createFile(backlog.resolve("000010.sst")), 2000);
    setModifiedTime(Files.createFile(backlog.resolve("000011.sst")), backlogMs);
    setModifiedTime(
        Files.createFile(tenants.resolve(tenantsMs == null ? "LOG" : "000012.sst")),
        tenantsMs == null ? 9000 : tenantsMs);
    setModifiedTime(task, closedMs);

    StateDirectoryValidator.setTaskTimestampsToLastFlush(applicationDirectory);

    assertThat(task.toFile().lastModified()).isEqualTo(expectedMs);
  }

  @ParameterizedTest
  @CsvSource({
    "id-1, id-1, '', false",
    "id-1/epoch-1, id-1, epoch-1, false",
    "id-1, id-2, '', true",
    "id-1, id-1, epoch-1, true",
    "id-1/epoch-1, id-1, epoch-2, true",
    ", id-1, '', true",
    "AAAAAAAAAAAAAAAAAAAAAA, AAAAAAAAAAAAAAAAAAAAAA, '', true"
  })
  void keepsStateOnlyForSameNonZeroTopicIdAndEpoch(
      String storedMarker,
      String topicId,
      String epoch,
      boolean expectsDiscard,
      @TempDir Path directory)
      throws IOException {
    Path markerFile = directory.resolve("marker");
    if (storedMarker != null) {
      Files.writeString(markerFile, storedMarker);
    }
    AtomicBoolean discarded = new AtomicBoolean();
    TopicInfo changelog = new TopicInfo("changelog", topicId, 1, 1, true, new Config(List.of()));

    StateDirectoryValidator.discardStateUnlessCurrent(
        markerFile, changelog, epoch, () -> discarded.set(true));

    assertThat(discarded.get()).isEqualTo(expectsDiscard);
  }

  @Test
  void exceededGapPersistsAfterNextContact() {
    AtomicLong clockMs = new AtomicLong();
    ProcessSuspensionDetector detector = new ProcessSuspensionDetector(clockMs::get, 100);
    clockMs.set(100);
    detector.recordKafkaResponse();
    clockMs.set(200);
    assertThat(detector.wasSuspendedTooLong()).isFalse();
    clockMs.set(201);
    detector.recordKafkaResponse();
    assertThat(detector.wasSuspendedTooLong()).isTrue();
  }

  private static void setModifiedTime(Path path, long timeMs) throws IOException {
    Files.setLastModifiedTime(path, FileTime.fromMillis(timeMs));
  }
}
