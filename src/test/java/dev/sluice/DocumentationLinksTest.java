package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks that each relative Markdown link points to an existing file and heading. */
class DocumentationLinksTest {
  private static final Pattern RELATIVE_LINK = Pattern.compile("]\\((?!http)([^)#]*)#?([^)]*)\\)");

  static List<Path> listPages() throws IOException {
    try (Stream<Path> rootFiles = Files.list(Path.of("."));
        Stream<Path> manualFiles = Files.list(Path.of("topology-docs"))) {
      return Stream.concat(rootFiles, manualFiles)
          .filter(file -> file.toString().endsWith(".md"))
          .toList();
    }
  }

  @ParameterizedTest
  @MethodSource("listPages")
  void linksResolve(Path page) throws IOException {
    for (MatchResult link : RELATIVE_LINK.matcher(Files.readString(page)).results().toList()) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      assertThat(target).as("link in %s", page).exists();
      if (!link.group(2).isEmpty()) {
        assertThat(listAnchors(target))
            .as("link from %s to %s", page, target)
            .contains(link.group(2));
      }
    }
  }

  /** Derives an anchor from each heading, as GitHub does. */
  private static List<String> listAnchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(line ->
            line.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").strip().replace(' ', '-'))
        .toList();
  }
}
