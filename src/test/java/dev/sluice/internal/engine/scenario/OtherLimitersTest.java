package dev.sluice.internal.engine.scenario;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.policy.Policies;
import dev.sluice.report.Count;
import io.github.bucket4j.Bandwidth;
import io.github.bucket4j.BandwidthBuilder.BandwidthBuilderBuildStage;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.TimeMeter;
import io.github.bucket4j.local.LocalBucketBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Verifies each table row of other-limiters.md: Sluice and the other limiter receive the same
 * arrivals, and the outcomes must compare as the row states.
 */
class OtherLimitersTest {
  private static final Pattern TABLE_ROW_PATTERN =
      Pattern.compile(
          "(?m)^\\| (.+) \\| `(.+)` \\| `(.+)` \\| `(retry|reject|drop)` \\| (.+) \\|$");

  /**
   * Offsets from a second boundary. No arrival is near a token refill, so clock jitter in the
   * real-time recordings changes no decision.
   */
  private static final List<Integer> ARRIVAL_TIMES_MS =
      Stream.of(
              Collections.nCopies(12, 0),
              Collections.nCopies(1, 90),
              Collections.nCopies(2, 330),
              Collections.nCopies(3, 750),
              Collections.nCopies(4, 1130),
              Collections.nCopies(1, 1570),
              Collections.nCopies(8, 4350),
              Collections.nCopies(3, 4690),
              Collections.nCopies(6, 5240))
          .flatMap(List::stream)
          .toList();

  private static final long REJECTED = -1;

  /** Far below 200 ms, the change in wait time that one additional queued event causes. */
  private static final long JITTER_TOLERANCE_MS = 30;

  /**
   * Each entry is a row name, then the wait of each arrival in milliseconds, or x if it was
   * rejected.
   */
  private static final String WAITS_RECORDED_IN_REAL_TIME =
      """
      `limit_req` with no `burst`
        10 x x x x x x x x x x x, x, 8 x, 4 x x, 3 x x x, 2, 10 x x x x x x x, 3 x x, 3 x x x x x

      `burst=5`
        12 213 413 612 812 1013 x x x x x x, x, 883 x, 663 863 x, 684 882 x x,
        643, 4 205 404 605 806 1005 x x, 864 x x, 518 715 914 x x x

      `burst=5 delay=2`
        9 9 9 205 405 606 x x x x x x, x, 476 x, 256 456 x, 276 475 x x,
        236, 7 7 7 206 406 607 x x, 470 x x, 116 317 517 x x x

      `burst=5 nodelay`
        26 26 26 26 26 26 x x x x x x, x, 6 x, 7 7 x, 11 11 x x,
        4, 12 13 13 13 13 13 x x, 11 x x, 8 8 8 x x x

      That with `limit_req_dry_run on`
        7 7 7 7 7 7 x x x x x x, x, 4 x, 6 6 x, 2 2 x x, 2, 4 4 4 4 4 4 x x, 3 x x, 6 6 6 x x x

      5, 10, 1
        5 5 5 5 5 5 5 5 5 5 x x, x, x x, x x x, 4 4 4 4, 2, 8 8 8 8 8 8 8 8, 2 2 x, 5 5 5 5 5 x

      5, 5, 1
        8 8 8 8 8 x x x x x x x, x, x x, x x x, 2 2 2 2, 3, 12 13 13 13 13 x x x, x x x, 6 6 6 6 6 x

      1, 60, 60
        11 x x x x x x x x x x x, x, x x, x x x, x x x x, x, x x x x x x x x, x x x, x x x x x x

      A sorted set of the last 2 s, which admits while `ZCARD` is below 8
        6 6 6 6 6 6 6 6 x x x x, x, x x, x x x, x x x x, x, 5 5 5 5 5 5 5 5, x x x, x x x x x x

      Reject, the default
        1 2 4 10 10 x x x x x x x, x, x x, x x x, 1 2 4 6, 1, 1 2 3 4 5 x x x, x x x, 1 3 3 5 6 x

      Pacing, `maxQueueingTimeMs` 500
        5 205 405 x x x x x x x x x, x, 275 479, 255 455 x, 275 475 x x,
        235, 3 204 403 x x x x x, 263 465 x, 113 313 x x x x

      Warm-up, `warmUpPeriodSec` 2
        1 x x x x x x x x x x x, x, x x, x x x, 1 x x x, x, 0 x x x x x x x, x x x, 0 x x x x x

      Hot parameter, `burstCount` 3
        2 2 5 5 6 6 6 7 x x x x, x, x x, x x x, 0 1 2 3, 3, 2 3 3 5 7 9 10 10, x x x, x x x x x x

      Hot parameter with pacing, 500 ms
        4 204 405 x x x x x x x x x, x, 275 474, 255 454 x, 275 474 x x,
        235, 1 200 401 x x x x x, 261 460 x, 110 311 x x x x
      """;

  private static final String WAITS_RECORDED_IN_VIRTUAL_TIME =
      """
      `acquire()`, after an idle second
        0 0 0 0 0 0 200 400 600 800 1000 1200, 1310, 1270 1470, 1250 1450 1650, 1470 1670 1870 2070,
        1830, 0 0 0 0 50 250 450 650, 510 710 910, 560 760 960 1160 1360 1560

      `tryAcquire()`, after an idle second
        0 0 0 0 0 0 x x x x x x, x, 0 x, 0 0 x, 0 0 x x, 0, 0 0 0 0 0 0 x x, 0 x x, 0 0 0 x x x

      `tryAcquire` for 500 ms, after an idle second
        0 0 0 0 0 0 200 400 x x x x, x, 270 470, 250 450 x, 270 470 x x,
        230, 0 0 0 0 0 0 200 400, 260 460 x, 110 310 x x x x

      `tryAcquire()`, when new
        0 x x x x x x x x x x x, x, 0 x, 0 0 x, 0 0 x x, 0, 0 0 0 0 0 0 x x, 0 x x, 0 0 0 x x x

      `acquire()`, with a warm-up of 2 s
        0 560 1040 1440 1760 2000 2200 2400 2600 2800 3000 3200, 3310, 3270 3470, 3250 3450 3650, 3470 3670 3870 4070,
        3830, 1250 1450 1650 1850 2050 2250 2450 2650, 2510 2710 2910, 2560 2760 2960 3160 3360 3560
      """;

  record TableRow(
      String name, String limits, String waitInPlace, String excess, String documentedResult) {
    Policies parsePolicies() {
      String yaml =
          "[{name: default, limits: %s, wait-in-place: %s, excess: %s}]"
              .formatted(limits, waitInPlace, excess);
      return PolicyParser.parse(new CanonicalPolicyYaml(yaml), 1 << 20);
    }
  }

  private record LimiterOutcome(List<Long> waitsMs, long toleranceMs) {}

  private static final class ManualClock implements TimeMeter {
    long nowMs;

    @Override
    public long currentTimeNanos() {
      return TimeUnit.MILLISECONDS.toNanos(LimiterHarness.START_MS + nowMs);
    }

    @Override
    public boolean isWallClockBased() {
      return true;
    }
  }

  private static List<TableRow> readTableRows() throws IOException {
    return TABLE_ROW_PATTERN
        .matcher(Files.readString(Path.of("topology-docs", "other-limiters.md")))
        .results()
        .map(row ->
            new TableRow(row.group(1), row.group(2), row.group(3), row.group(4), row.group(5)))
        .toList();
  }

  static List<TableRow> readExecutedRows() throws IOException {
    return readTableRows().stream().filter(row -> !row.documentedResult().equals("read")).toList();
  }

  @Test
  void everyRowIsValidPolicyAndEveryOutcomeHasRow() throws Exception {
    assertThat(readTableRows()).allSatisfy(row -> assertThat(row.parsePolicies()).isNotNull());
    assertThat(readExecutedRows())
        .extracting(TableRow::name)
        .containsExactlyInAnyOrderElementsOf(collectOtherOutcomes().keySet());
  }

  @ParameterizedTest
  @MethodSource("readExecutedRows")
  void comparisonMatchesDocumentedResult(TableRow row) throws InterruptedException {
    LimiterHarness harness = new LimiterHarness(row.parsePolicies(), 1000);
    List<Long> sluiceWaitsMs = runSluice(harness);
    LimiterOutcome otherOutcome = collectOtherOutcomes().get(row.name());

    assertThat(otherOutcome.waitsMs()).hasSameSizeAs(ARRIVAL_TIMES_MS);
    if (row.documentedResult().equals("same count of refusals")) {
      assertThat(sluiceWaitsMs).containsOnly(0L);
      assertThat(harness.limiter.getCounts().total(Count.WOULD_DEAD_LETTER))
          .isEqualTo(Collections.frequency(otherOutcome.waitsMs(), REJECTED));
    } else {
      assertThat(describeComparison(otherOutcome, sluiceWaitsMs))
          .as("%s against %s", otherOutcome, sluiceWaitsMs)
          .isEqualTo(row.documentedResult());
    }
  }

  /** Returns the comparison in the wording of the Run column of other-limiters.md. */
  private static String describeComparison(LimiterOutcome otherOutcome, List<Long> sluiceWaitsMs) {
    List<Integer> otherAdmittedIndexes = findAdmittedIndexes(otherOutcome.waitsMs());
    List<Integer> sluiceAdmittedIndexes = findAdmittedIndexes(sluiceWaitsMs);
    if (otherAdmittedIndexes.size() != sluiceAdmittedIndexes.size()) {
      return "passes %d, Sluice %d"
          .formatted(otherAdmittedIndexes.size(), sluiceAdmittedIndexes.size());
    }
    if (!otherAdmittedIndexes.equals(sluiceAdmittedIndexes)) {
      return "passes as many, but others";
    }
    long maxDifferenceMs =
        sluiceAdmittedIndexes.stream()
            .mapToLong(i -> Math.abs(otherOutcome.waitsMs().get(i) - sluiceWaitsMs.get(i)))
            .max()
            .orElseThrow();
    return maxDifferenceMs <= otherOutcome.toleranceMs()
        ? "same"
        : "waits differ by up to %d ms".formatted(maxDifferenceMs);
  }

  private static List<Integer> findAdmittedIndexes(List<Long> waitsMs) {
    return IntStream.range(0, waitsMs.size())
        .filter(i -> waitsMs.get(i) != REJECTED)
        .boxed()
        .toList();
  }

  private static List<Long> runSluice(LimiterHarness harness) {
    for (int arrivalMs : ARRIVAL_TIMES_MS) {
      harness.runFor(LimiterHarness.START_MS + arrivalMs - harness.wallMs);
      harness.offer("a", 1);
    }
    harness.runFor(5000);
    List<Long> waitsMs = new ArrayList<>(Collections.nCopies(ARRIVAL_TIMES_MS.size(), REJECTED));
    for (var release : harness.history.releases) {
      int id = (int) release.id();
      waitsMs.set(id, release.releasedAtMs() - LimiterHarness.START_MS - ARRIVAL_TIMES_MS.get(id));
    }
    assertThat(harness.getDeadLetterReasons())
        .isEqualTo(Collections.nCopies(Collections.frequency(waitsMs, REJECTED), "over-limit"));
    return waitsMs;
  }

  private static Map<String, LimiterOutcome> collectOtherOutcomes() throws InterruptedException {
    Map<String, LimiterOutcome> outcomes = new HashMap<>();
    outcomes.putAll(parseRecordedOutcomes(WAITS_RECORDED_IN_REAL_TIME, JITTER_TOLERANCE_MS));
    outcomes.putAll(parseRecordedOutcomes(WAITS_RECORDED_IN_VIRTUAL_TIME, 0));
    outcomes.put(
        "Capacity 10, `refillGreedy` 5 a second", runBucket4j(0, 0, createGreedyBandwidth()));
    outcomes.put("That, blocking for up to 500 ms", runBucket4j(0, 500, createGreedyBandwidth()));
    outcomes.put(
        "The first, and capacity 15 with 15 in 10 s",
        runBucket4j(
            0,
            0,
            createGreedyBandwidth(),
            Bandwidth.builder().capacity(15).refillGreedy(15, ofSeconds(10))));
    outcomes.put(
        "The first, with `initialTokens(0)`",
        runBucket4j(0, 0, createGreedyBandwidth().initialTokens(0)));
    Instant nextSecond = Instant.ofEpochMilli(LimiterHarness.START_MS);
    outcomes.put(
        "Capacity 5, `refillIntervallyAligned` 5 on each second",
        runBucket4j(
            -500,
            0,
            Bandwidth.builder().capacity(5).refillIntervallyAligned(5, ofSeconds(1), nextSecond)));
    outcomes.put(
        "Capacity 5, `refillIntervally` 5 a second, made on a half second",
        runBucket4j(-500, 0, Bandwidth.builder().capacity(5).refillIntervally(5, ofSeconds(1))));
    return outcomes;
  }

  private static Map<String, LimiterOutcome> parseRecordedOutcomes(String text, long toleranceMs) {
    Map<String, LimiterOutcome> outcomes = new HashMap<>();
    for (String entry : text.split("\n\n", -1)) {
      String[] nameAndWaits = entry.split("\n", 2);
      List<Long> waitsMs =
          Arrays.stream(nameAndWaits[1].strip().split("[,\\s]+"))
              .map(wait -> wait.equals("x") ? REJECTED : Long.parseLong(wait))
              .toList();
      outcomes.put(nameAndWaits[0], new LimiterOutcome(waitsMs, toleranceMs));
    }
    return outcomes;
  }

  private static BandwidthBuilderBuildStage createGreedyBandwidth() {
    return Bandwidth.builder().capacity(10).refillGreedy(5, ofSeconds(1));
  }

  private static LimiterOutcome runBucket4j(
      long createdAtMs, long maxWaitMs, BandwidthBuilderBuildStage... bandwidths)
      throws InterruptedException {
    ManualClock clock = new ManualClock();
    clock.nowMs = createdAtMs;
    LocalBucketBuilder builder = Bucket.builder().withCustomTimePrecision(clock);
    for (BandwidthBuilderBuildStage bandwidth : bandwidths) {
      builder.addLimit(bandwidth.build());
    }
    Bucket bucket = builder.build();
    List<Long> waitsMs = new ArrayList<>();
    for (int arrivalMs : ARRIVAL_TIMES_MS) {
      clock.nowMs = arrivalMs;
      long[] parkedNanos = {0};
      boolean isAdmitted =
          maxWaitMs == 0
              ? bucket.tryConsume(1)
              : bucket
                  .asBlocking()
                  .tryConsume(1, Duration.ofMillis(maxWaitMs), nanos -> parkedNanos[0] = nanos);
      waitsMs.add(isAdmitted ? Math.round(parkedNanos[0] / 1e6) : REJECTED);
    }
    return new LimiterOutcome(waitsMs, 0);
  }
}
