package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.guarantees.EventHistory;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the randomized fault simulations, and checks that they detect injected bugs. */
class SimulationTest {
  /** For a longer search: {@code mvn test -Dslow -Dtest=SimulationTest -Dseeds=5000}. */
  private static final int SEED_COUNT = Integer.getInteger("seeds", 150);

  private static final int QUICK_SEED_COUNT = 8;
  private static final int MAX_SEEDS_PER_MUTATION = 50;
  private static final Path SOURCES = Path.of("src/main/java/dev/sluice/internal");

  /**
   * A bug to inject, and the guarantee whose check must then fail.
   *
   * @param sourcePath relative to {@link #SOURCES}, without the extension
   */
  record Mutation(
      String name, String sourcePath, String originalCode, String mutatedCode, String guarantee) {
    Path getSourceFile() {
      return SOURCES.resolve(sourcePath + ".java");
    }

    @Override
    public String toString() {
      return name;
    }
  }

  static List<Mutation> getMutations() {
    return List.of(
        new Mutation(
            "released event gets no retry record",
            "engine/QueueHeadProcessor",
            "retryWriter.writeRecord(queue, event, pendingRetry);",
            "",
            "Retry records"),
        new Mutation(
            "paged backlog ignores a policy change",
            "engine/paging/BacklogPager",
            "if (isOutdated(tenant, PageHeader.decode(new ByteReader(entry.value())))) {",
            "if (false) {",
            "Progress"),
        new Mutation(
            "balance is not written",
            "engine/state/WriteBehindBuffer",
            "clock.getWallMs() + skipWithinMs",
            "clock.getWallMs() + 60_000",
            "Rate"),
        new Mutation(
            "no takeover hold",
            "engine/PartitionLimiter",
            "metadata.getUnwrittenBalancesFullAtMs() - wallMs",
            "0",
            "Rate"),
        new Mutation(
            "head offset is not stored",
            "engine/storage/SegmentedQueue",
            ".writeVarLong(headOffset)",
            ".writeVarLong(ByteReader.CONTENT_OFFSET)",
            "Once"),
        new Mutation(
            "refill is too large",
            "meter/TokenBucketMeter",
            "tokens += accruedTokens;",
            "tokens += accruedTokens + 1;",
            "Rate"),
        new Mutation(
            "refill remainder is discarded",
            "meter/TokenBucketMeter",
            "tokens += accruedTokens;",
            "tokens += accruedTokens; remainder = 0;",
            "Progress"),
        new Mutation(
            "subkey is not charged",
            "engine/EventDispatcher",
            "charge(subkey, costs);",
            "",
            "Rate"),
        new Mutation(
            "new event overtakes older queues",
            "engine/AdmissionController",
            "subkey != null && hasEventsAwaitingSubkeyQueue(tenant)",
            "false",
            "Order"),
        new Mutation(
            "leases are issued twice",
            "cap/coordinator/CapCoordinator",
            "leaseIssuer.getLeasedUntilMs(),",
            "0,",
            "Rate"),
        new Mutation(
            "burst is allocated twice",
            "cap/coordinator/BurstReserveAllocator",
            "burst - outstandingReserve",
            "burst",
            "Rate"),
        new Mutation(
            "weights are ignored",
            "cap/coordinator/MaxMinAllocation",
            "fairShare * bucket.weight()",
            "fairShare",
            "Fairness"));
  }

  @Test
  void guaranteesHoldForFirstSeeds() {
    assertThat(LongStream.range(0, QUICK_SEED_COUNT).mapToObj(LimiterSimulation::run))
        .allSatisfy(history -> assertThat(history.releases).isNotEmpty());
  }

  @Test
  void capHoldsForFirstSeeds() {
    assertCapHolds(QUICK_SEED_COUNT / 2);
  }

  @Tag("slow")
  @Test
  void guaranteesHoldUnderFaults() {
    Set<String> reasons = new TreeSet<>();
    long delayedCount = 0;
    for (long seed = 0; seed < SEED_COUNT; seed++) {
      EventHistory history = LimiterSimulation.run(seed);
      history.deadLetters.forEach(deadLetter -> reasons.add(deadLetter.reason()));
      delayedCount +=
          history.releases.stream().filter(release -> release.delayedMs() > 1000).count();
    }

    assertThat(delayedCount).isGreaterThan(1000L * SEED_COUNT);
    assertThat(reasons)
        .containsExactly(
            "attempts-exhausted",
            "backlog-full",
            "bad-cost",
            "blocked",
            "expired",
            "over-limit",
            "purged",
            "too-large");
  }

  @Tag("slow")
  @Test
  void capHoldsUnderFaults() {
    assertCapHolds(SEED_COUNT / 2);
  }

  private static void assertCapHolds(int seedCount) {
    assertThatCode(() -> LongStream.range(0, seedCount).forEach(CapSimulation::run))
        .doesNotThrowAnyException();
  }

  /** Fails in the quick suite if a refactoring has changed a fragment that a mutation replaces. */
  @ParameterizedTest(name = "{0}")
  @MethodSource("getMutations")
  void mutationMatchesSourceOnce(Mutation mutation) throws IOException {
    assertThat(Files.readString(mutation.getSourceFile()))
        .containsOnlyOnce(mutation.originalCode());
  }

  /**
   * Compiles one mutated class, and runs the simulation with that class first on the class path.
   */
  @Tag("slow")
  @ParameterizedTest(name = "{0}")
  @MethodSource("getMutations")
  void detectsMutation(Mutation mutation, @TempDir Path outputDirectory) throws Exception {
    String source = Files.readString(mutation.getSourceFile());
    Path mutant =
        Files.writeString(
            outputDirectory.resolve(mutation.getSourceFile().getFileName()),
            source.replace(mutation.originalCode(), mutation.mutatedCode()));
    String classPath = System.getProperty("java.class.path");
    String[] compilerArguments = {
      "-proc:none",
      "-encoding",
      "UTF-8",
      "-cp",
      classPath,
      "-d",
      outputDirectory.toString(),
      mutant.toString()
    };
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, compilerArguments))
        .isZero();
    List<URL> urls = new ArrayList<>(List.of(outputDirectory.toUri().toURL()));
    for (String entry : classPath.split(File.pathSeparator, -1)) {
      urls.add(Path.of(entry).toUri().toURL());
    }

    try (URLClassLoader loader =
        new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Method runMethod =
          loader
              .loadClass(
                  (mutation.sourcePath().startsWith("cap/")
                          ? CapSimulation.class
                          : LimiterSimulation.class)
                      .getName())
              .getMethod("run", long.class);
      assertThatThrownBy(
              () -> {
                for (long seed = 0; seed < MAX_SEEDS_PER_MUTATION; seed++) {
                  runMethod.invoke(null, seed);
                }
              },
              "simulation with mutation: %s",
              mutation)
          .cause()
          .hasMessageContaining(mutation.guarantee() + ":");
    }
  }
}
