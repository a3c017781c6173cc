package dev.sluice.app.controlplane;

import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.internal.event.NewerFormatException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A copy of the active policies and controls in the state directory, with which an instance can
 * start while the policies topic is unreadable. The component names are the stored JSON field
 * names.
 *
 * @param stateId distinguishes this deployment from an earlier one with the same name
 * @param fileDigest the digest of the file policies that this instance last processed
 */
record LocalPolicySnapshot(
    int format,
    String stateId,
    String fileDigest,
    PolicyVersion policies,
    ControlsVersion controls) {
  static final int CURRENT_FORMAT = 1;

  private static final Logger LOG = LoggerFactory.getLogger(LocalPolicySnapshot.class);

  static Optional<LocalPolicySnapshot> readFromFile(Path file, String stateId) {
    try {
      return Optional.of(PolicyRecordParser.parseLocalSnapshot(Files.readAllBytes(file)))
          .filter(snapshot -> snapshot.stateId().equals(stateId));
    } catch (NoSuchFileException _) {
      return Optional.empty();
    } catch (IOException | IllegalArgumentException | NewerFormatException e) {
      LOG.warn("{} is ignored: {}", file, e.getMessage());
      return Optional.empty();
    }
  }

  void writeToFile(Path file) {
    Path temporaryFile = file.resolveSibling(file.getFileName() + ".next");
    try {
      Files.createDirectories(file.toAbsolutePath().getParent());
      Files.write(temporaryFile, VersionedJsonCodec.encode(this));
      Files.move(temporaryFile, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      LOG.warn("Cannot write the policy snapshot {}: {}", file, e.toString());
    }
  }
}
