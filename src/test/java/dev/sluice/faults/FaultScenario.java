package dev.sluice.faults;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.KafkaCluster;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;

/** The scenarios of the fault suite. Each one starts the Kafka cluster that it requires. */
enum FaultScenario {
  CRASHES(InstanceFaults::crashInstances),
  IDLE_FREEZES(InstanceFaults::freezeIdleInstances),
  SCALING(InstanceFaults::scaleOutAndIn),
  LIVE_CHANGES(PolicyChangeFaults::crashDuringPolicyChanges),
  SHARED_CAP(DownstreamFaults::crashUnderSharedCap),
  BREAKER(DownstreamFaults::crashWhileBreakerIsOpen),
  SEND_BACKS(DownstreamFaults::crashDuringSendBacks),
  BROKER_RESTARTS(BrokerFaults::restartBroker),
  COMMIT_CRASHES(BrokerFaults::killBrokerDuringCommits),
  BROKER_FREEZES(BrokerFaults::freezeBroker),
  LEADER_LOSSES(BrokerFaults::stopPartitionLeaders),
  OUTPUT_OFFLINE(BrokerFaults::takeOutputOffline),
  OUTPUT_CRASHES(BrokerFaults::killOutputLeader),
  PARTITIONS_ADDED(TopicFaults::addInputPartitions),
  RETRY_DELETED(TopicFaults::deleteRetryTopic),
  OUTPUT_DELETED(TopicFaults::deleteOutputTopic),
  OUTPUT_REFUSES(TopicFaults::lowerOutputSizeLimit),
  FULL_DISK(DiskFaults::fillDisk),
  SECURE_LOGIN(null),
  RECOVERY(RecoveryMeasurement::measureRecovery);

  @FunctionalInterface
  private interface Script {
    void run(FaultRun run, SuiteOptions options) throws IOException;
  }

  @SuppressWarnings("ImmutableEnumChecker") // Scripts are stateless method references.
  private final Script script;

  FaultScenario(Script script) {
    this.script = script;
  }

  FaultRun.Result run(SuiteOptions options) throws IOException {
    return switch (this) {
      case LEADER_LOSSES, OUTPUT_OFFLINE -> run(options, 3, Map.of(), script);
      case OUTPUT_DELETED -> run(options, 1, Map.of("auto.create.topics.enable", "false"), script);
      case SECURE_LOGIN -> {
        AuthenticationFaults authentication =
            new AuthenticationFaults(options.outputDirectory().resolve(toString()));
        yield run(options, 1, authentication.getBrokerSettings(), authentication::injectAclFaults);
      }
      default -> run(options, 1, Map.of(), script);
    };
  }

  private FaultRun.Result run(
      SuiteOptions options, int brokerCount, Map<String, String> brokerSettings, Script faultScript)
      throws IOException {
    Path kafkaDirectory = options.outputDirectory().resolve(toString()).resolve("kafka");
    TenantProfile tenants =
        this == RECOVERY
            ? TenantProfile.PACED
            : this == SEND_BACKS ? TenantProfile.WITH_SUBKEYS : TenantProfile.EVERY_ALGORITHM;
    try (KafkaCluster cluster = new KafkaCluster(kafkaDirectory, brokerCount, brokerSettings);
        FaultRun run = new FaultRun(cluster, toString(), tenants, options)) {
      faultScript.run(run, options);
      return run.drainAndAudit();
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
