package dev.sluice.benchmark.baseline;

import dev.sluice.limit.Rate;
import java.util.List;
import java.util.stream.Stream;

/**
 * The settings of one measured process. A baseline receives them as command-line arguments.
 *
 * @param id the consumer group id, and the prefix of the topic names
 * @param redisPort the loopback port of the Redis server, if there is one
 */
public record JobConfig(
    Implementation implementation,
    String bootstrapServers,
    String id,
    int partitionCount,
    TenantLocation tenantLocation,
    String rate,
    long burst,
    int redisPort) {

  static JobConfig parse(String[] args) {
    return new JobConfig(
        Implementation.valueOf(args[0]),
        args[1],
        args[2],
        Integer.parseInt(args[3]),
        TenantLocation.valueOf(args[4]),
        args[5],
        Long.parseLong(args[6]),
        Integer.parseInt(args[7]));
  }

  public List<String> toArguments() {
    return Stream.of(
            implementation,
            bootstrapServers,
            id,
            partitionCount,
            tenantLocation,
            rate,
            burst,
            redisPort)
        .map(String::valueOf)
        .toList();
  }

  public String getInputTopic() {
    return id + "-input";
  }

  public String getOutputTopic() {
    return id + "-output";
  }

  public String getRetryTopic() {
    return id + "-retry";
  }

  public String getDeadLetterTopic() {
    return id + "-dlt";
  }

  public double getTokensPerMs() {
    Rate parsedRate = Rate.parse(rate);
    return parsedRate.amount().doubleValue() / parsedRate.periodMs();
  }
}
