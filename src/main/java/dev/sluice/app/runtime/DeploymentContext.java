package dev.sluice.app.runtime;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.deadletter.RedriveOffsetRepairer;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.error.ErrorMessageMapper;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.app.provision.TopicSpecs;
import java.util.function.IntSupplier;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * The configuration, admin client and policy store through which an instance or a CLI command
 * accesses a deployment.
 */
public final class DeploymentContext implements AutoCloseable {

  private final Configuration config;
  private final AdminFacade admin;
  private final PolicyTopicStore policyStore;
  private final IntSupplier partitionCountSupplier;
  private final @Nullable RedriveOffsetRepairer redriveOffsetRepairer;

  private DeploymentContext(
      Configuration config,
      AdminFacade admin,
      PolicyTopicStore.@Nullable InstanceContext instanceContext,
      IntSupplier partitionCountSupplier) {
    this.config = config;
    this.admin = admin;
    this.partitionCountSupplier = partitionCountSupplier;
    policyStore = new PolicyTopicStore(config, admin, instanceContext);
    policyStore.start();
    redriveOffsetRepairer =
        instanceContext == null ? null : RedriveOffsetRepairer.start(config, admin);
  }

  static DeploymentContext openForInstance(
      Configuration config, AdminFacade admin, ProvisionedTopics provisionedTopics) {
    return new DeploymentContext(
        config,
        admin,
        new PolicyTopicStore.InstanceContext(
            new TopicSpecs(config, provisionedTopics.template(), provisionedTopics.partitionCount())
                .buildPoliciesTopic(),
            config.stateDir().resolve(config.name() + ".policies.json"),
            provisionedTopics.getTenantsChangelogId(config)),
        provisionedTopics::partitionCount);
  }

  /** Connects and reads the current policies. Opening changes nothing in the cluster. */
  public static DeploymentContext openForCommand(Configuration config) {
    try {
      AdminFacade admin = new AdminFacade(config.kafka());
      DeploymentStore store =
          new DeploymentStore(admin, new TopicRecordClient(config.kafka()), config.name());
      DeploymentContext context =
          new DeploymentContext(
              config,
              admin,
              null,
              () ->
                  store
                      .readValue(DeploymentDescriptor.TYPE)
                      .map(DeploymentDescriptor::partitions)
                      .orElse(1));
      try {
        admin.awaitConnection();
        context.policyStore.awaitCaughtUp();
        return context;
      } catch (RuntimeException e) {
        context.close();
        throw e;
      }
    } catch (KafkaException e) {
      throw ErrorMessageMapper.toFatalException(e, config);
    }
  }

  public Configuration getConfig() {
    return config;
  }

  public AdminFacade getAdmin() {
    return admin;
  }

  public PolicyTopicStore getPolicyStore() {
    return policyStore;
  }

  /** Returns the number of partitions to which tenants are assigned. */
  public int getPartitionCount() {
    return partitionCountSupplier.getAsInt();
  }

  /** Returns a message that names the cause of {@code failure}, with secrets redacted. */
  public String describeFailure(Throwable failure) {
    return String.valueOf(ErrorMessageMapper.toFatalException(failure, config).getMessage());
  }

  @Override
  public void close() {
    if (redriveOffsetRepairer != null) {
      redriveOffsetRepairer.close();
    }
    policyStore.close();
    admin.close();
  }
}
