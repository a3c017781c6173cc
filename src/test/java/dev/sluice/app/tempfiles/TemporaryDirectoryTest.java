package dev.sluice.app.tempfiles;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sluice.it.support.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TemporaryDirectoryTest {
  @TempDir Path parent;
  @TempDir Path otherDirectory;

  /** A child process that holds a temporary directory until it is killed. */
  static final class DirectoryHolderMain {
    public static void main(String[] args) throws IOException {
      try (TemporaryDirectory directory = TemporaryDirectory.create(Path.of(args[0]), "held")) {
        Files.createFile(Files.createDirectory(directory.getPath().resolve("a")).resolve("b"));
        System.out.println("created");
        System.in.readAllBytes();
      }
    }
  }

  @Test
  void deletesADirectoryOnlyAfterItsProcessHasEnded() throws IOException {
    try (TemporaryDirectory directory = TemporaryDirectory.create(parent, "own")) {
      assertThat(Files.getPosixFilePermissions(directory.getPath()))
          .isEqualTo(PosixFilePermissions.fromString("rwx------"));
      // Creating a second directory must not release the lock of the first.
      TemporaryDirectory.create(parent, "second").close();
      try (ChildProcess holder =
          ChildProcess.launchJava(otherDirectory, DirectoryHolderMain.class, parent.toString())) {
        holder.awaitOutput("created");
        TemporaryDirectory.create(parent, "third").close();
        assertThat(parent.toFile().list()).hasSize(2);
      }
      TemporaryDirectory.create(parent, "fourth").close();
      assertThat(parent.toFile().list())
          .containsExactly(directory.getPath().getFileName().toString());
    }
    assertThat(parent).isEmptyDirectory();
  }

  @Test
  void followsNoLinkAndKeepsADirectoryWithoutALockFile() throws IOException {
    Path linkedFile = Files.createFile(otherDirectory.resolve("sluice-temporary.lock"));
    Files.createSymbolicLink(parent.resolve("sluice-link"), otherDirectory);
    Files.createDirectory(parent.resolve("sluice-state"));
    try (TemporaryDirectory directory = TemporaryDirectory.create(parent, "own")) {
      Files.createSymbolicLink(directory.getPath().resolve("link"), otherDirectory);
    }
    assertThat(parent.toFile().list()).containsExactlyInAnyOrder("sluice-link", "sluice-state");
    assertThat(linkedFile).exists();
  }

  @Test
  void keepsADirectoryOfAnotherUser() throws IOException {
    assumeTrue(Files.getAttribute(parent, "unix:uid").equals(0), "only root can change an owner");
    Path otherUserDirectory = Files.createDirectory(parent.resolve("sluice-foreign"));
    Path lockFile = Files.createFile(otherUserDirectory.resolve("sluice-temporary.lock"));
    Files.setAttribute(otherUserDirectory, "unix:uid", 12_345);
    TemporaryDirectory.create(parent, "own").close();
    assertThat(lockFile).exists();
  }
}
