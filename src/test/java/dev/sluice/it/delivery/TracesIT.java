package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Replays two LLM inference traces as two tenants under a limit on tokens. They are from
 * Azure/AzurePublicDataset (CC-BY-4.0; Patel et al., "Splitwise", ISCA 2024), and not in this
 * repository: {@code -Dtraces=FOLDER} says where they are.
 */
@IntegrationTest
@Isolated
@Tag("slow")
class TracesIT {
  private static final long GENERATED_DURATION_MS = Duration.ofHours(1).toMillis();
  private static final int SPEEDUP = 200;
  private static final Limit LIMIT =
      Limit.tokenBucket("1000000/s", 1_000_000).withCost(Cost.of("tokens"));

  private record Request(String tenant, long atMs, long promptTokens, long generatedTokens) {}

  @Test
  void keepsGuaranteesUnderLlmTraffic(@TempDir Path directory) throws IOException {

    List<Request> requests = new ArrayList<>(loadTrace("code", 8800, 2100));
    requests.addAll(loadTrace("conv", 19_400, 1400));
    requests.sort(Comparator.comparingLong(Request::atMs));
    getBroker().createTopic("llm", 4);
    String flags =
        "--input llm --tenant json:/tenant --rate 1000000/s --cost json:/prompt,json:/generated --timestamp release";
    try (ChildProcess instance = ChildProcess.startInstance(directory, flags).awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("llm")) {
      sendRequest(traffic, new Request("quiet", 0, 1, 1));
      traffic.awaitAllEvents();
      long startMs = System.currentTimeMillis();
      for (Request request : requests) {
        while (System.currentTimeMillis()
            < startMs + (request.atMs() - requests.getFirst().atMs()) / SPEEDUP) {
          traffic.pollRecords();
        }
        sendRequest(traffic, request);
        if (traffic.getNextId() % 100 == 0) {
          sendRequest(traffic, new Request("quiet", 0, 100, 10));
        }
      }
      traffic.awaitAllEvents();

      EventHistory history = traffic.history;
      assertThat(history.deadLetters).isEmpty();
      GuaranteeAssertions.assertExactlyOnce(history);
      GuaranteeAssertions.assertOrder(history);
      GuaranteeAssertions.assertIsolation(history, "quiet", 3000, sent -> sent.id() == 0);
      for (String tenant : List.of("code", "conv")) {
        GuaranteeAssertions.assertRateBound(history, tenant, LIMIT);
        assertThat(GuaranteeAssertions.assertProgress(history, history.getReleases(tenant), LIMIT))
            .isGreaterThan(5000);
      }
      assertThat(history.releases)
          .allMatch(release -> release.partition() == history.getSentEvent(release).partition());
      assertThat(traffic.retriedAtMsById).isNotEmpty();
      assertThat(instance.terminate()).isZero();
    }
  }

  private static void sendRequest(TrafficDriver traffic, Request request) {
    String json =
        "{\"tenant\":\"%s\",\"prompt\":%d,\"generated\":%d}"
            .formatted(request.tenant(), request.promptTokens(), request.generatedTokens());
    long id = traffic.getNextId();
    traffic.sendEvent(
        request.tenant(),
        request.promptTokens() + request.generatedTokens(),
        traffic.createRecord(
            (int) (id % 4),
            null,
            TrafficDriver.toBytes("request-" + id),
            TrafficDriver.toBytes(json)));
  }

  /** {@code requestCount} and {@code meanTokens} approximate the tenant's real trace. */
  private static List<Request> loadTrace(String tenant, int requestCount, int meanTokens)
      throws IOException {
    String traceDirectory = System.getProperty("traces");
    return traceDirectory == null
        ? generateTrace(tenant, requestCount, meanTokens)
        : readTrace(Path.of(traceDirectory), tenant);
  }

  /** Generates Poisson arrivals that alternate every 15 minutes between a peak and a low rate. */
  private static List<Request> generateTrace(String tenant, int requestCount, int meanTokens) {
    SplittableRandom random = new SplittableRandom(tenant.hashCode());
    double meanGapMs = (double) GENERATED_DURATION_MS / requestCount;
    List<Request> requests = new ArrayList<>();
    for (long atMs = 0; atMs < GENERATED_DURATION_MS; ) {
      long promptTokens = 1 + (long) (0.9 * meanTokens * random.nextExponential());
      long generatedTokens = 1 + (long) (0.1 * meanTokens * random.nextExponential());
      requests.add(new Request(tenant, atMs, promptTokens, generatedTokens));
      boolean isPeak = atMs / (GENERATED_DURATION_MS / 4) % 2 == 0;
      atMs += Math.round(random.nextExponential() * meanGapMs / (isPeak ? 1.75 : 0.25));
    }
    return requests;
  }

  private static List<Request> readTrace(Path traceDirectory, String tenant) throws IOException {
    return Files.readAllLines(traceDirectory.resolve("AzureLLMInferenceTrace_" + tenant + ".csv"))
        .stream()
        .skip(1)
        .map(line -> line.split(",", 3))
        .map(row ->
            new Request(
                tenant,
                LocalDateTime.parse(row[0].replace(' ', 'T'))
                    .toInstant(ZoneOffset.UTC)
                    .toEpochMilli(),
                Long.parseLong(row[1]),
                Long.parseLong(row[2])))
        .toList();
  }
}
