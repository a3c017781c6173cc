package dev.sluice.app.config;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Reads a file that the user named, and reports I/O errors as {@link ConfigurationException}. */
public final class InputFiles {
  /** Parses the content of an open file. */
  public interface ContentParser<T> {
    T parseContent(InputStream input) throws IOException;
  }

  private InputFiles() {}

  /** Opens {@code file}, applies {@code parser} to its content, and closes the file. */
  public static <T> T readFile(Path file, ContentParser<T> parser) {
    try (InputStream input = Files.newInputStream(file)) {
      return parser.parseContent(input);
    } catch (NoSuchFileException _) {
      throw new ConfigurationException(file + ": there is no such file");
    } catch (IOException e) {
      String cause = e instanceof AccessDeniedException ? "permission denied" : e.getMessage();
      throw new ConfigurationException(file + ": cannot be read: " + cause);
    }
  }
}
