package dev.sluice.internal.streams.spec;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The names of a limiter's nodes, stores and internal topics. Topics, state directories and metrics
 * contain these strings, so they must not change.
 */
public record TopologyNames(String limiterName) {
  public static final String TENANTS_SUFFIX = "-tenants";
  public static final String BACKLOG_SUFFIX = "-backlog";

  private static final Pattern VALID_NAME = Pattern.compile("[A-Za-z0-9._-]{1,100}");

  public TopologyNames {
    if (!VALID_NAME.matcher(limiterName).matches()) {
      throw new IllegalArgumentException(
          "invalid limiter name \"%s\". Use 1 to 100 letters, digits, '.', '_' and '-'"
              .formatted(limiterName));
    }
  }

  public String getRekeyTopic(String applicationId) {
    return applicationId + "-" + getRekeyRepartition() + "-repartition";
  }

  public String getSharesTopic(String applicationId) {
    return applicationId + "-" + getSharesRepartition() + "-repartition";
  }

  /** Returns whether {@code topic} is the rekey or shares topic of any limiter. */
  public static boolean isRepartitionTopic(String topic) {
    return topic.endsWith("-rekey-repartition") || topic.endsWith("-shares-repartition");
  }

  public List<String> getChangelogTopics(String applicationId) {
    return Stream.of(getTenantsStore(), getBacklogStore())
        .map(store -> applicationId + "-" + store + "-changelog")
        .toList();
  }

  /** Returns the issuer field of the {@code sluice-ticket} headers of version 1. */
  public String getTicketIssuer(String applicationId, int partition) {
    return applicationId + "/" + limiterName + "/" + partition;
  }

  public String addPrefix(String suffix) {
    return limiterName + "-" + suffix;
  }

  public String getTenantsStore() {
    return limiterName + TENANTS_SUFFIX;
  }

  public String getBacklogStore() {
    return limiterName + BACKLOG_SUFFIX;
  }

  public String getCommitHookStore() {
    return addPrefix("commit-hook");
  }

  public String getRekeyRepartition() {
    return addPrefix("rekey");
  }

  public String getSharesRepartition() {
    return addPrefix("shares");
  }

  public String getCapMessageNode() {
    return addPrefix("read-shares");
  }

  public String getCapMessageSink() {
    return addPrefix("grant-and-demand-sink");
  }

  public String getCapMessageMergeNode() {
    return addPrefix("signals");
  }

  public String getRepartitionMergeNode() {
    return addPrefix("misplaced");
  }

  public String getLimiterMergeNode() {
    return addPrefix("arrivals");
  }

  public String getRetryAndRekeyMergeNode() {
    return addPrefix("detours");
  }

  public String getRetrySink() {
    return addPrefix("retry-sink");
  }

  public String getDeadLetterSink() {
    return addPrefix("dead-letter-sink");
  }

  public String getLimiterNode() {
    return addPrefix("gate");
  }

  public String getInputNode() {
    return addPrefix("route");
  }

  public String getRetryNode() {
    return addPrefix("read-retry");
  }

  public String getRekeyNode() {
    return addPrefix("read-rekey");
  }

  public static String getOutputSink(String nodeName) {
    return nodeName + "-output-sink";
  }

  public String getAllowedStreamNode() {
    return addPrefix("allowed");
  }
}
