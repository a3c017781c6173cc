package dev.sluice.app.tempfiles;

import dev.sluice.app.config.ConfigurationException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.rocksdb.NativeLibraryLoader;

/**
 * Loads the native libraries that are packaged in jars, and leaves no file behind. Their own
 * loaders extract a copy for each process, and delete it only at a normal exit. This class extracts
 * each library into a {@link TemporaryDirectory}, and deletes it right after loading.
 */
public final class NativeLibraries {
  /**
   * RocksDB's environment variable for the extraction directory. Sluice applies it to every
   * library.
   */
  private static final String DIRECTORY_VARIABLE = "ROCKSDB_SHAREDLIB_DIR";

  private static boolean isRocksDbLoaded;
  private static boolean areCodecsLoaded;

  @FunctionalInterface
  private interface Loader {
    void loadLibrary(Path directory) throws IOException, ReflectiveOperationException;
  }

  private NativeLibraries() {}

  /**
   * Loads RocksDB.
   *
   * @throws ConfigurationException if the directory is not writable or is mounted noexec
   */
  public static synchronized void loadRocksDb() {
    if (isRocksDbLoaded) {
      return;
    }
    try (TemporaryDirectory directory = createDirectory()) {
      try {
        NativeLibraryLoader.getInstance().loadLibrary(directory.getPath().toString());
      } catch (UnsatisfiedLinkError e) {
        throw createLoadFailure(
            allowsExecution(directory.getPath())
                ? String.valueOf(e.getMessage())
                : "it is mounted noexec");
      }
      isRocksDbLoaded = true;
    } catch (IOException e) {
      throw createLoadFailure("it is missing, full or not writable (" + e + ")");
    }
  }

  /** Loads Kafka's compression codecs. A failure is reported only when a topic needs the codec. */
  public static synchronized void loadCodecs() {
    if (areCodecsLoaded) {
      return;
    }
    areCodecsLoaded = true;
    loadOptionalLibrary(NativeLibraries::loadLz4);
    loadOptionalLibrary(directory ->
        initializeClass("org.xerial.snappy.Snappy", "org.xerial.snappy.tempdir", directory));
    loadOptionalLibrary(
        directory -> initializeClass("com.github.luben.zstd.Zstd", "ZstdTempFolder", directory));
  }

  private static void loadOptionalLibrary(Loader loader) {
    try (TemporaryDirectory directory = createDirectory()) {
      loader.loadLibrary(directory.getPath());
    } catch (IOException | ReflectiveOperationException | RuntimeException | Error _) {
      // Snappy throws an Error of its own on a platform for which it has no library.
    }
  }

  /**
   * Initializes a class that loads a native library, so that it extracts the library into a
   * temporary directory. A directory that the user has set in {@code directoryProperty} takes
   * precedence.
   */
  private static void initializeClass(String className, String directoryProperty, Path directory)
      throws ClassNotFoundException {
    System.getProperties().putIfAbsent(directoryProperty, directory.toString());
    Class.forName(className);
  }

  /**
   * Loads lz4-java's native library. That library has no setting for its extraction directory, so
   * this replaces its loader.
   */
  @SuppressWarnings("restricted") // The jar's manifest enables native access.
  private static void loadLz4(Path directory) throws IOException, ReflectiveOperationException {
    Class<?> loader = Class.forName("net.jpountz.util.Native");
    Method resourceName = loader.getDeclaredMethod("resourceName");
    Field loaded = loader.getDeclaredField("loaded");
    resourceName.setAccessible(true);
    loaded.setAccessible(true);
    try (InputStream library = loader.getResourceAsStream((String) resourceName.invoke(null))) {
      if (library != null && !loaded.getBoolean(null)) {
        Path file = directory.resolve(System.mapLibraryName("lz4-java"));
        Files.copy(library, file);
        System.load(file.toString());
        loaded.setBoolean(null, true);
      }
    }
  }

  private static TemporaryDirectory createDirectory() throws IOException {
    return TemporaryDirectory.create(getParentDirectory(), "native");
  }

  private static Path getParentDirectory() {
    String configured = Objects.toString(System.getenv(DIRECTORY_VARIABLE), "");
    return configured.isEmpty() ? TemporaryDirectory.getDefaultParent() : Path.of(configured);
  }

  /**
   * Returns whether files in the directory can be executed. On a noexec mount, access(2) denies
   * execution whatever the file's mode is.
   */
  private static boolean allowsExecution(Path directory) throws IOException {
    Path probe = Files.createFile(directory.resolve("probe"));
    return probe.toFile().setExecutable(true) && Files.isExecutable(probe);
  }

  private static ConfigurationException createLoadFailure(String cause) {
    return new ConfigurationException(
        "cannot load RocksDB's native library from directory %s: %s. Set %s to a writable directory that allows execution"
            .formatted(
                getParentDirectory().toAbsolutePath().normalize(), cause, DIRECTORY_VARIABLE));
  }
}
