package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Reason;
import dev.sluice.internal.streams.record.SluiceHeaders;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.Hold;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.TopologyDescription;
import org.junit.jupiter.api.Test;

/** Pins the names that topics, stores, headers and metrics contain, so no rename changes them. */
class StoredNamesTest {
  @Test
  void keepsInternalTopicNames() {
    assertThat(InternalTopics.of("app", "t"))
        .isEqualTo(
            new InternalTopics(
                "app-t-rekey-repartition",
                "app-t-shares-repartition",
                List.of("app-t-tenants-changelog", "app-t-backlog-changelog")));
  }

  @Test
  void keepsNodeAndStoreNames() {
    StreamsBuilder builder = new StreamsBuilder();
    Throttled<String, String> throttled =
        Sluice.named("t", Serdes.String(), Serdes.String())
            .tenant((key, _, _) -> key)
            .policies(Policies.of(Policy.named("default").unlimited()))
            .downstream(Downstream.cappedAt(Limit.tokenBucket("1/s", 1)))
            .partitions(1)
            .throttle(builder, builder.stream("in"));
    throttled.allowed();
    throttled.allowedTo("out");

    List<TopologyDescription.Node> nodes =
        builder.build().describe().subtopologies().stream()
            .flatMap(subtopology -> subtopology.nodes().stream())
            .toList();

    assertThat(nodes.stream().map(TopologyDescription.Node::name))
        .containsExactlyInAnyOrder(
            splitWords(
                """
                KSTREAM-SOURCE-0000000000 t-route t-retry-source t-read-retry t-misplaced
                t-rekey-repartition-filter t-rekey-repartition-sink t-rekey-repartition-source
                t-shares-repartition-filter t-shares-repartition-sink t-shares-repartition-source
                t-read-rekey t-read-shares t-detours t-signals t-arrivals t-gate t-allowed
                t-retry-sink t-dead-letter-sink t-grant-and-demand-sink t-gate-output-sink
                t-route-output-sink t-read-retry-output-sink t-read-rekey-output-sink
                """));
    assertThat(nodes)
        .filteredOn(node -> node.name().equals("t-gate"))
        .flatMap(node -> ((TopologyDescription.Processor) node).stores())
        .containsExactlyInAnyOrder("t-tenants", "t-backlog", "t-commit-hook");
  }

  @Test
  void keepsHeaderNames() throws IllegalAccessException {
    List<Object> names = new ArrayList<>();
    for (Field field : SluiceHeaders.class.getDeclaredFields()) {
      if (field.getType() == String.class) {
        field.setAccessible(true);
        names.add(field.get(null));
      }
    }

    assertThat(names)
        .containsExactlyInAnyOrderElementsOf(
            List.of(
                splitWords(
                    """
                    sluice- sluice-delayed-ms sluice-origin sluice-attempts sluice-tenant
                    sluice-policy sluice-limit sluice-ticket sluice-retry-after-ms
                    sluice-source-topic sluice-source-partition sluice-source-offset
                    sluice-source-timestamp sluice-reason sluice-part sluice-probe sluice-redriven
                    sluice-deployment sluice-sent-back sluice-first-read-ms sluice-gap retry-after
                    """)));
  }

  @Test
  void keepsEnumNames() {
    assertNames(
        Reason.values(),
        """
        over-limit blocked too-large expired backlog-full no-tenant bad-cost purged
        attempts-exhausted unknown-source malformed
        """);
    assertNames(
        Algorithm.values(), "token-bucket leaky-bucket fixed-window sliding-window sliding-log");
    assertNames(Excess.values(), "retry reject drop");
    assertNames(
        Hold.values(),
        "nothing limit retry-topic pause dead-letter blocked purge cap breaker send-back");
    assertNames(DownstreamReport.State.values(), "full warming-up adapted breaker-open");
    assertNames(Controls.Action.values(), "PURGE RESUME RESET");
    assertNames(
        Count.values(),
        """
        OFFERED PASSED DELAYED DROPPED DEAD_LETTERED RETRIED SENT_BACK
        WOULD_WAIT WOULD_RETRY WOULD_DROP WOULD_DEAD_LETTER
        """);
  }

  @Test
  void keepsLimitHeaderFormat() {
    assertThat(Limit.slidingLog("5/10s").withCost(Cost.of("a", "header:b")).per("header:c"))
        .hasToString("sliding-log 5/10s of a + header:b per header:c");
  }

  private static void assertNames(Enum<?>[] constants, String expectedNames) {
    assertThat(Stream.of(constants).map(Enum::toString)).containsExactly(splitWords(expectedNames));
  }

  private static String[] splitWords(String text) {
    return text.strip().split("\\s+");
  }
}
