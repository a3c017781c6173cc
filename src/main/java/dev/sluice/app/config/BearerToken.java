package dev.sluice.app.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The bearer token that the HTTP API requires. It is read only from {@code SLUICE_HTTP_TOKEN} or
 * the file in {@code SLUICE_HTTP_TOKEN_FILE}, and is never printed.
 */
public final class BearerToken {
  public static final String VARIABLE = "SLUICE_HTTP_TOKEN";
  private static final String FILE_VARIABLE = VARIABLE + "_FILE";
  private static final int MAX_LENGTH = 1024;
  private static final int MIN_STRONG_LENGTH = 16;

  private final String secret;

  private BearerToken(String secret) {
    this.secret = secret;
  }

  public static Optional<BearerToken> from(Map<String, String> environment) {
    String secret = environment.getOrDefault(VARIABLE, "").strip();
    String file = environment.getOrDefault(FILE_VARIABLE, "").strip();
    if (secret.isEmpty() && file.isEmpty()) {
      return Optional.empty();
    }
    String variable = secret.isEmpty() ? FILE_VARIABLE : VARIABLE;
    if (secret.isEmpty()) {
      secret =
          InputFiles.readFile(
                  Path.of(file), input -> new String(input.readNBytes(2 * MAX_LENGTH), UTF_8))
              .strip();
    }
    if (!secret.matches("[!-~]{1," + MAX_LENGTH + "}")) {
      throw new ConfigurationException(
          variable
              + ": a token must be 1 to 1024 ASCII characters, with no spaces. Generate one with: openssl rand -hex 16");
    }
    return Optional.of(new BearerToken(secret));
  }

  public String toAuthorizationHeader() {
    return "Bearer " + secret;
  }

  /**
   * Whether the {@code Authorization} header carries this token. The comparison takes constant
   * time.
   */
  public boolean matchesHeader(@Nullable String header) {
    return header != null
        && header.regionMatches(true, 0, "Bearer ", 0, 7)
        && MessageDigest.isEqual(
            header.substring(7).strip().getBytes(UTF_8), secret.getBytes(UTF_8));
  }

  public boolean isWeak() {
    return secret.length() < MIN_STRONG_LENGTH;
  }
}
