package dev.sluice.app.simulate.replay;

import static dev.sluice.app.simulate.SimulationFixture.createPolicyYaml;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.simulate.SimulationFixture;
import dev.sluice.app.simulate.stats.DelayPercentiles;
import dev.sluice.app.simulate.stats.OutcomeStats;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.event.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReplayEngineTest {
  @TempDir Path directory;

  private SimulationResult replayCsv(String settings, String csv) throws IOException {
    return new SimulationFixture(settings)
        .readFile(
            Files.writeString(
                directory.resolve("t.csv"), csv.replace("T,", SimulationFixture.START_MS + ",")))
        .replayAndClose();
  }

  @Test
  void burstDrainsAtRateWithoutDelayingOtherTenants() {
    SimulationResult result =
        new SimulationFixture(createPolicyYaml("[{rate: 1/s, burst: 2}]"))
            .addEvents(10, "flood", 0)
            .addEvents(2, "quiet", 500)
            .replayAndClose();

    // Eight events wait 1 to 8 s and take 150 bytes each. All but the first use the retry topic.
    assertThat(SimulationFixture.findTenantStats(result, "flood"))
        .isEqualTo(
            new OutcomeStats(
                10,
                2,
                8,
                7,
                0,
                Map.of(),
                new DelayPercentiles(3000, 7000, 8000, 8000),
                8,
                1200,
                2));
    assertThat(SimulationFixture.findTenantStats(result, "quiet"))
        .isEqualTo(new OutcomeStats(2, 2, 0, 0, 0, Map.of(), DelayPercentiles.ZERO, 0, 0, 2));
    assertThat(result.total())
        .isEqualTo(
            new OutcomeStats(
                12,
                4,
                8,
                7,
                0,
                Map.of(),
                new DelayPercentiles(2000, 7000, 8000, 8000),
                8,
                1200,
                4));
    assertThat(result.arrivals().getPeak()).isEqualTo(12);
    assertThat(result.endMs()).isEqualTo(SimulationFixture.START_MS + 8000);
  }

  @Test
  void totalPeakBacklogIsNotSumOfTenantPeaks() {
    SimulationResult result =
        new SimulationFixture(createPolicyYaml("[{rate: 1/s}]"))
            .addEvents(4, "a", 0)
            .addEvents(6, "b", 2000)
            .replayAndClose();

    assertThat(SimulationFixture.findTenantStats(result, "a").peakBacklog()).isEqualTo(3);
    assertThat(SimulationFixture.findTenantStats(result, "b").peakBacklog()).isEqualTo(5);
    assertThat(result.total().peakBacklog()).isEqualTo(6);
  }

  /** Each case sends ten events with the same timestamp. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          unlimited                                       | 10 | 0 | 0 | {}
          blocked                                         | 0  | 0 | 0 | {blocked=10}
          [{rate: 2/s}], excess: drop                     | 2  | 0 | 8 | {}
          [{rate: 2/s}], excess: reject                   | 2  | 0 | 0 | {over-limit=8}
          [{rate: 2/s}], excess: drop, wait-in-place: 3   | 2  | 3 | 5 | {}
          [{rate: 2/s}], max-backlog: 5                   | 2  | 5 | 0 | {backlog-full=3}
          [{rate: 2/s}], max-backlog: 450B                | 2  | 4 | 0 | {backlog-full=4}
          [{rate: 2/s}], max-age: 1200ms                  | 2  | 2 | 0 | {expired=6}
          [{rate: 100B/s, burst: 300}]                    | 3  | 7 | 0 | {}
          [{rate: 100B/s, burst: 99}]                     | 0  | 0 | 0 | {too-large=10}
          """)
  void eventOutcomesMatchPolicy(
      String settings, long passed, long waited, long dropped, String deadLetters) {
    OutcomeStats total =
        new SimulationFixture(createPolicyYaml(settings))
            .addEvents(10, "a", 0)
            .replayAndClose()
            .total();

    assertThat(
            List.of(
                total.passedCount(),
                total.waitedCount(),
                total.droppedCount(),
                total.getHeldCount()))
        .containsExactly(passed, waited, dropped, 0L);
    assertThat(total.deadLettersByReason()).hasToString(deadLetters);
  }

  @Test
  void algorithmsDifferAtWindowBoundary() {
    try (SimulationFixture fixture =
        new SimulationFixture(createPolicyYaml("[{rate: 100/min, burst: 100}]"))) {
      fixture.addEvents(100, "a", 59_900).addEvents(100, "a", 60_100);

      assertThat(
              AlgorithmVariants.createScenarios(
                  fixture.scenario, SimulationFixture.LARGEST_RECORD_BYTES))
          .map(scenario ->
              scenario.name()
                  + " "
                  + ReplayEngine.replayScenario(
                          fixture.trace, scenario, SimulationFixture.NO_PROGRESS)
                      .total()
                      .passedCount())
          .containsExactly(
              "token-bucket 100",
              "leaky-bucket 1",
              "fixed-window 200",
              "sliding-window 100",
              "sliding-log 100");
    }
  }

  @Test
  void rescalesOrOmitsRateThatIsInvalidForWindow() {
    try (SimulationFixture slowFixture =
            new SimulationFixture(createPolicyYaml("[{rate: 0.5/s}]"));
        SimulationFixture largeFixture =
            new SimulationFixture(createPolicyYaml("[{rate: 100000/h, burst: 1}]"))) {
      assertThat(AlgorithmVariants.createScenarios(slowFixture.scenario, 1).get(2).notes())
          .containsExactly("For window algorithms, 0.5/s is scaled to 1/2s.");
      assertThat(AlgorithmVariants.createScenarios(largeFixture.scenario, 1)).hasSize(4);
      assertThat(AlgorithmVariants.createScenarios(largeFixture.scenario, 1).getFirst().notes())
          .singleElement()
          .asString()
          .startsWith("sliding-log is omitted");
    }
  }

  @Test
  void sumsCostSourcesOfQueuedEvent() throws IOException {
    OutcomeStats total =
        replayCsv(
                createPolicyYaml("[{rate: 10/s, cost: [\"json:/in\", \"header:out\"]}]"),
                "time,in,out\nT,6,4\nT,2,3\nT,-1,1\nT,1,\nT,11,0\n")
            .total();

    assertThat(total.passedCount()).isEqualTo(1);
    assertThat(total.delays().maxMs()).isEqualTo(500);
    assertThat(total.deadLettersByReason())
        .isEqualTo(Map.of(Reason.BAD_COST, 2L, Reason.TOO_LARGE, 1L));
  }

  @Test
  void limitsEachSubkeyIndependently() throws IOException {
    OutcomeStats total =
        replayCsv(
                createPolicyYaml("[{rate: 1/s, per: \"header:path\"}]"),
                "time,path\nT,/a\nT,/a\nT,/a\nT,/b\nT,\n")
            .total();

    assertThat(total.passedCount()).isEqualTo(3);
    assertThat(total.delays().maxMs()).isEqualTo(2000);
  }

  @Test
  void selectsPolicyByPlan() throws IOException {
    SimulationResult result =
        replayCsv(
            """
            plan: header:plan
            policies:
              - {name: paid, plans: [gold], limits: unlimited}
              - {name: default, limits: [{rate: 1/s}]}
            """,
            "time,tenant,plan\nT,a,gold\nT,a,gold\nT,b,tin\nT,b,tin\n");

    assertThat(result.tenants())
        .map(tenantResult ->
            tenantResult.tenant()
                + " "
                + tenantResult.policy().name()
                + " "
                + tenantResult.stats().waitedCount())
        .containsExactly("a paid 0", "b default 1");
  }

  @Test
  void shadowPolicyPassesAllEventsAndReportsCounts() {
    SimulationResult result =
        new SimulationFixture(createPolicyYaml("[{rate: 2/s}], mode: shadow"))
            .addEvents(10, "a", 0)
            .addEvents(3, "b", 0)
            .replayAndClose();

    assertThat(result.total().passedCount()).isEqualTo(13);
    assertThat(result.notes())
        .singleElement()
        .asString()
        .contains("delayed 9 events and refused 0");
  }

  @ParameterizedTest
  @CsvSource({"1", "4"})
  void sharesCapFairlyAmongTenants(int partitions) {
    SimulationResult result =
        new SimulationFixture(
                "downstream: {rate: 100/s}\n" + createPolicyYaml("unlimited"), partitions, 64 << 20)
            .addEvents(3000, "large", 0)
            .addEvents(1000, "small", 0)
            .replayAndClose();

    // Each tenant gets 50/s until the backlog of "small" has drained.
    assertThat(SimulationFixture.findTenantStats(result, "small").delays().maxMs())
        .isBetween(18_000L, 21_000L);
    assertThat(SimulationFixture.findTenantStats(result, "large").delays().maxMs())
        .isBetween(39_000L, 41_000L);
    assertThat(result.total().peakReleasesPerSecond()).isBetween(100L, 205L);
  }

  @Test
  void notesThatAdaptationAndBreakerAreNotSimulated() {
    SimulationResult result =
        new SimulationFixture(
                "downstream: {rate: 100/s, consumer-group: g, max-lag: 9000, adapt: {min: 5/s, target-lag: 100}}\n"
                    + createPolicyYaml("unlimited"))
            .addEvents(1, "a", 0)
            .replayAndClose();

    assertThat(result.total().getHeldCount()).isZero();
    assertThat(result.notes())
        .satisfiesExactly(
            note -> assertThat(note).startsWith("`downstream.adapt` is not simulated"),
            note -> assertThat(note).startsWith("The breaker is not simulated"));
  }

  @ParameterizedTest
  @CsvSource({"''", "'downstream: {rate: 100/s}'"})
  void terminatesWhenPauseHoldsEventsPermanently(String cap) throws IOException {
    SimulationResult result =
        replayCsv(
            cap
                + "\n"
                + createPolicyYaml("[{rate: 5/s, cost: \"json:/n\"}], on-dead-letter: pause"),
            "time,n\nT,6\nT,1\nT,1\n");

    assertThat(result.total().getHeldCount()).isEqualTo(2);
    assertThat(result.notes()).singleElement().asString().contains("paused their tenant: 2.");
  }

  @Test
  void spillsBacklogLargerThanHeapToDisk() {
    OutcomeStats total =
        new SimulationFixture(createPolicyYaml("[{rate: 1/s}]"), 1, 1 << 20)
            .addEvents(100_001, "a", 0)
            .replayAndClose()
            .total();

    assertThat(total.waitedCount()).isEqualTo(100_000);
    assertThat(total.delays().maxMs()).isEqualTo(100_000_000);
  }

  @Test
  void rejectsTenantCountAboveHeapBudget() {
    try (SimulationFixture fixture =
        new SimulationFixture(createPolicyYaml("unlimited"), 1, 1 << 20)) {
      assertThatThrownBy(
              () -> IntStream.range(0, 1000).forEach(id -> fixture.addEvents(1, "t" + id, 0)))
          .isInstanceOf(ConfigurationException.class)
          .hasMessageContainingAll("tenants, the maximum for this heap size", "-Xmx");
    }
  }

  @Test
  void rejectsWaitingSubkeysAboveHeapBudget() throws IOException {
    String rows =
        IntStream.range(0, 4000)
            .mapToObj(id -> SimulationFixture.START_MS + "," + id / 2 + "\n")
            .collect(joining());
    try (SimulationFixture fixture =
        new SimulationFixture(createPolicyYaml("[{rate: 1/s, per: \"header:id\"}]"), 1, 1 << 20)) {
      fixture.readFile(Files.writeString(directory.resolve("t.csv"), "time,id\n" + rows));

      assertThatThrownBy(fixture::replay)
          .isInstanceOf(ConfigurationException.class)
          .hasMessageContaining("exceeds the heap budget");
    }
  }

  @Test
  void progressIncreasesWhileBacklogDrains() {
    List<Double> fractions = new ArrayList<>();
    try (SimulationFixture fixture =
        new SimulationFixture(createPolicyYaml("[{rate: 1/s}]")).addEvents(5000, "a", 0)) {
      ReplayEngine.replayScenario(
          fixture.trace, fixture.scenario, (_, _, fraction) -> fractions.add(fraction));
    }

    assertThat(fractions)
        .hasSizeGreaterThan(10)
        .isSorted()
        .doesNotHaveDuplicates()
        .last()
        .matches(fraction -> fraction > 0.9 && fraction <= 1);
  }
}
