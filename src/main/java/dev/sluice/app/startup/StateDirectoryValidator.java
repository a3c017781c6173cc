package dev.sluice.app.startup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.LocalStateEpoch;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.provision.ProvisionedTopics;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.streams.KafkaStreams;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Discards stale local state before Streams starts, and protects valid state from expiry. */
public final class StateDirectoryValidator {
  private static final Logger LOG = LoggerFactory.getLogger(StateDirectoryValidator.class);

  private StateDirectoryValidator() {}

  /**
   * Discards stale local state, and protects valid state from expiry. Must be called after {@code
   * streams} is constructed, which locks the directory, and before it starts.
   */
  public static void prepareStateDirectory(
      KafkaStreams streams,
      Configuration config,
      ProvisionedTopics provisionedTopics,
      String stateEpoch) {
    try {
      TopicInfo changelog =
          provisionedTopics.getTopic(config.getInternalTopics().tenantsChangelog());
      discardStateUnlessCurrent(getMarkerFile(config), changelog, stateEpoch, streams::cleanUp);
      setTaskTimestampsToLastFlush(config.stateDir().resolve(config.name()));
    } catch (IOException e) {
      throw new SluiceFatalException(
          "cannot use state directory %s: %s".formatted(config.stateDir(), e));
    }
  }

  /**
   * Discards the state unless {@code markerFile} matches the changelog and the {@link
   * LocalStateEpoch}. Streams would accept state from another cluster, from before a reset or from
   * another epoch, and release its backlog. Without topic ids a reset is undetectable, so the state
   * is always discarded.
   */
  static void discardStateUnlessCurrent(
      Path markerFile, TopicInfo changelog, String stateEpoch, Runnable discardState)
      throws IOException {
    String marker = stateEpoch.isEmpty() ? changelog.id() : changelog.id() + "/" + stateEpoch;
    if (!AdminFacade.hasTopicId(changelog)) {
      LOG.info("The broker has no topic ids, so local state is restored from the changelogs");
    } else if (Files.exists(markerFile)) {
      if (Files.readString(markerFile, ISO_8859_1).equals(marker)) {
        return;
      }
      LOG.warn(
          "The state in {} belongs to other changelogs or may have missed tombstones, so it is discarded",
          markerFile.getParent());
    }
    discardState.run();
    Files.writeString(markerFile, marker);
  }

  /** Deletes the marker file, so that the next start of Streams discards the local state. */
  public static void invalidateState(Configuration config) {
    try {
      Files.deleteIfExists(getMarkerFile(config));
    } catch (IOException e) {
      throw new SluiceFatalException(
          "cannot invalidate the state in %s: %s".formatted(config.stateDir(), e));
    }
  }

  private static Path getMarkerFile(Configuration config) {
    return config.stateDir().resolve(config.name() + ".changelog-id");
  }

  /**
   * Advances each task directory's modification time to the oldest of its stores' last flushes.
   * Streams discards a directory that is older than the tombstone retention, but updates the time
   * only on close. Otherwise a crash after a day of uptime would force a full restore.
   */
  static void setTaskTimestampsToLastFlush(Path applicationDirectory) throws IOException {
    for (Path taskDirectory : listEntries(applicationDirectory, "[0-9]*_[0-9]*")) {
      List<Long> lastFlushTimesMs = new ArrayList<>();
      for (Path storeDirectory : listEntries(taskDirectory.resolve("rocksdb"), "*")) {
        lastFlushTimesMs.add(
            listEntries(storeDirectory, "*.sst").stream()
                .mapToLong(file -> file.toFile().lastModified())
                .max()
                .orElse(0));
      }
      if (!lastFlushTimesMs.isEmpty()
          && Collections.min(lastFlushTimesMs) > taskDirectory.toFile().lastModified()) {
        Files.setLastModifiedTime(
            taskDirectory, FileTime.fromMillis(Collections.min(lastFlushTimesMs)));
      }
    }
  }

  private static List<Path> listEntries(Path directory, String glob) throws IOException {
    List<Path> entries = new ArrayList<>();
    if (Files.isDirectory(directory)) {
      try (DirectoryStream<Path> matches = Files.newDirectoryStream(directory, glob)) {
        matches.forEach(entries::add);
      }
    }
    return entries;
  }
}
