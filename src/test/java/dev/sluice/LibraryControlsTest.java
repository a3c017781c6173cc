package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.event.Tenant;
import dev.sluice.event.TopicLimits;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;

class LibraryControlsTest {
  @Test
  void pausesTenantWhenEventIsDeadLetteredBeforeRepartitioning() {
    Policies policies =
        Policies.of(
            Policy.named("strict").plans("strict").pauseOnDeadLetter().unlimited(),
            Policy.named("default").unlimited());
    AtomicReference<Policies> currentPolicies = new AtomicReference<>(policies);
    String tenant =
        Stream.of("a", "b", "c", "d")
            .filter(name -> Utils.toPositive(Utils.murmur2(name.getBytes(UTF_8))) % 3 != 0)
            .findFirst()
            .orElseThrow();
    try (DriverFixture fixture =
        new DriverFixture(
            DriverFixture.createKeyedLimiter(policies.all().get(1))
                .policies(currentPolicies::get)
                .plan((_, _, _) -> "strict")
                .topicLimits(topic ->
                    TopicLimits.ofSize(topic.endsWith("-repartition") ? 1000 : 100_000)))) {
      fixture.pipeRecord("in", tenant, "x".repeat(2000));
      fixture.pipeRecord("in", tenant, "next");
      assertThat(fixture.readValues("t-dlt")).hasSize(1);
      assertThat(fixture.readValues("out")).isEmpty();

      CompletableFuture<PartitionReport> response =
          fixture.throttled.ask(Question.heaviest(5), Duration.ofMinutes(1)).getFirst();
      fixture.throttled.answerQuestions(DriverFixture.START.toEpochMilli());
      assertThat(response.join().tenants())
          .singleElement()
          .extracting(TenantReport::pausedAfter)
          .isEqualTo("too-large");

      currentPolicies.set(
          policies.with(
              new Controls(
                  Set.of(),
                  Map.of(),
                  List.of(new Controls.Command(1, Controls.Action.RESUME, Tenant.of(tenant)))),
              Long.MAX_VALUE));
      fixture.advanceClock(250);
      assertThat(fixture.readValues("out")).containsExactly("next");
      assertThat(fixture.throttled.counts().of("strict").get(Count.OFFERED)).isEqualTo(2);
    }
  }

  @Test
  void rejectsPlansWithoutPlanFunction() {
    Policies policies =
        Policies.of(
            Policy.named("gold").plans("gold").unlimited(), Policy.named("default").blocked());
    assertThatThrownBy(() ->
            new DriverFixture(
                DriverFixture.createKeyedLimiter(policies.all().get(1)).policies(policies)))
        .hasMessageContaining("Call plan(");
  }
}
