package dev.sluice.app.tempfiles;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A directory with a random name that only its owner can enter. It is deleted on {@link #close}, or
 * after a kill by the next process of the same user that creates one in the same parent. A file
 * lock marks it as in use, since the kernel releases that lock however the process ends.
 */
public final class TemporaryDirectory implements AutoCloseable {
  private static final String PREFIX = "sluice-";
  private static final String LOCK_FILE_NAME = "sluice-temporary.lock";

  /**
   * The directories that this process has locked. Their lock files are never opened again, because
   * closing any channel of a file releases the process's lock on it.
   */
  private static final Set<Path> OPEN_DIRECTORY_NAMES = new HashSet<>();

  private final Path path;
  private final FileChannel lockChannel;

  private TemporaryDirectory(Path path) throws IOException {
    this.path = path;
    // The file is renamed after it is locked, so that no other process finds it unlocked.
    Path pendingLockFile = path.resolve(LOCK_FILE_NAME + ".new");
    lockChannel = FileChannel.open(pendingLockFile, CREATE_NEW, WRITE);
    try {
      lockChannel.lock();
      Files.move(pendingLockFile, path.resolve(LOCK_FILE_NAME));
    } catch (IOException _) {
      // The file system has no locks. Without a lock file, only close() deletes the directory.
    }
  }

  public static Path getDefaultParent() {
    return Path.of(System.getProperty("java.io.tmpdir"));
  }

  /**
   * Creates {@code parent/sluice-PURPOSE-RANDOM}, and deletes abandoned directories in {@code
   * parent}.
   */
  public static synchronized TemporaryDirectory create(Path parent, String purpose)
      throws IOException {
    Path path = Files.createTempDirectory(parent.toAbsolutePath(), PREFIX + purpose + "-");
    TemporaryDirectory directory = new TemporaryDirectory(path);
    OPEN_DIRECTORY_NAMES.add(path.getFileName());
    UserPrincipal owner = Files.getOwner(path);
    try (DirectoryStream<Path> siblings = Files.newDirectoryStream(parent, PREFIX + "*")) {
      siblings.forEach(sibling -> deleteIfAbandoned(sibling, owner));
    } catch (IOException | DirectoryIteratorException _) {
      // Abandoned directories are not cleaned up here: a shared parent directory may be writable
      // without being listable.
    }
    return directory;
  }

  private static void deleteIfAbandoned(Path directory, UserPrincipal owner) {
    try {
      if (OPEN_DIRECTORY_NAMES.contains(directory.getFileName())
          || !Files.isDirectory(directory, NOFOLLOW_LINKS)
          || !Files.getOwner(directory, NOFOLLOW_LINKS).equals(owner)) {
        return;
      }
      try (FileChannel channel =
          FileChannel.open(directory.resolve(LOCK_FILE_NAME), WRITE, NOFOLLOW_LINKS)) {
        if (channel.tryLock() != null) {
          deleteRecursively(directory);
        }
      }
    } catch (IOException | UncheckedIOException _) {
      // The directory has no lock file, or another process is deleting it.
    }
  }

  /**
   * Deletes a directory tree. The lock file is deleted last, so that another process resumes an
   * interrupted deletion.
   */
  private static void deleteRecursively(Path directory) throws IOException {
    Path lockFile = directory.resolve(LOCK_FILE_NAME);
    List<Path> contents;
    try (Stream<Path> files = Files.walk(directory)) {
      contents = files.skip(1).sorted(Comparator.reverseOrder()).toList();
    }
    for (Path file : contents) {
      if (!file.equals(lockFile)) {
        Files.deleteIfExists(file);
      }
    }
    Files.deleteIfExists(lockFile);
    Files.deleteIfExists(directory);
  }

  public Path getPath() {
    return path;
  }

  @Override
  public void close() {
    synchronized (TemporaryDirectory.class) {
      try (lockChannel) {
        deleteRecursively(path);
      } catch (IOException | UncheckedIOException _) {
        // NFS keeps a file that is still mapped. The next process deletes the remaining files.
      }
      OPEN_DIRECTORY_NAMES.remove(path.getFileName());
    }
  }
}
