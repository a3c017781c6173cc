package dev.sluice.app.runtime;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.app.provision.TopicTemplate;
import dev.sluice.policy.Health;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.streams.StreamsConfig;
import org.junit.jupiter.api.Test;

class ConfiguredTopologyTest {
  private static ConfiguredTopology buildTopology(Map<String, String> kafkaSettings) {
    Configuration config =
        new ConfigurationLoader(Map.of(), Map.of("input", "orders", "rate", "1/s"), kafkaSettings)
            .load(null);
    String rekey = config.getInternalTopics().rekey();
    Map<String, TopicInfo> topics =
        Stream.of(
                createTopicInfo("orders", 1 << 20),
                createTopicInfo(rekey, 1 << 20),
                createTopicInfo("orders-allowed", 100_000),
                createTopicInfo("orders-dlt", 8 << 20))
            .collect(Collectors.toMap(TopicInfo::name, topic -> topic));
    TopicTemplate template = new TopicTemplate(List.of(topics.get("orders")));
    return ConfiguredTopology.of(
        config,
        ConfiguredTopology.createExtractors(config),
        new ProvisionedTopics(4, 4, template, topics, List.copyOf(topics.keySet()), false, false),
        () -> PolicyParser.parse(config.policies(), 1 << 20),
        () -> Health.UNKNOWN,
        new CompressionFallback(),
        _ -> true);
  }

  private static TopicInfo createTopicInfo(String name, int maxMessageBytes) {
    ConfigEntry size = new ConfigEntry("max.message.bytes", Integer.toString(maxMessageBytes));
    return new TopicInfo(name, "id", 4, 3, true, new Config(List.of(size)));
  }

  /** A change of a store's or a topic's name would orphan stored data. */
  @Test
  void topologyMatchesDocumentation() throws IOException {
    // Streams lists a node's neighbours in no fixed order.
    String description =
        buildTopology(Map.of())
            .topology()
            .describe()
            .toString()
            .lines()
            .filter(line -> !line.isBlank() && !line.contains("<--"))
            .map(ConfiguredTopologyTest::sortNameLists)
            .collect(joining("\n", "```text\n", "\n```"));

    assertThat(Files.readString(Path.of("topology-docs/topology.md"))).contains(description);
  }

  private static String sortNameLists(String line) {
    return Pattern.compile("[\\w-]+(, [\\w-]+)+")
        .matcher(line)
        .replaceAll(list -> Stream.of(list.group().split(", ")).sorted().collect(joining(", ")));
  }

  @Test
  void producerSizesFitSmallestAndLargestTopic() {
    assertThat(buildTopology(Map.of()).settings())
        .containsEntry("producer.batch.size", 100_000)
        .containsEntry("max.request.size", 32 << 20);
  }

  @Test
  void unprefixedUserSettingOverridesDefault() {
    StreamsConfig config =
        new StreamsConfig(
            buildTopology(Map.of("batch.size", "1000", "session.timeout.ms", "30000")).settings());

    assertThat(config.getProducerConfigs("id")).containsEntry("batch.size", "1000");
    assertThat(config.getMainConsumerConfigs("group", "id", 1))
        .containsEntry("session.timeout.ms", "30000");
  }

  @Test
  void userInterceptorsDoNotReplaceTheTimestampInterceptor() {
    StreamsConfig config =
        new StreamsConfig(
            buildTopology(Map.of("consumer.interceptor.classes", "a.Tracer")).settings());

    assertThat(config.getMainConsumerConfigs("group", "id", 1))
        .containsEntry(
            "interceptor.classes",
            "dev.sluice.internal.streams.config.RepartitionTimestampInterceptor,a.Tracer");
  }

  @Test
  void mainConsumerResetsToEarliestDespiteUserSetting() {
    StreamsConfig config =
        new StreamsConfig(buildTopology(Map.of("auto.offset.reset", "latest")).settings());
    assertThat(config.getMainConsumerConfigs("group", "id", 1))
        .containsEntry("auto.offset.reset", "earliest");
  }
}
