package dev.sluice.app.controlplane;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.config.parse.PolicyDocument;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Publishes the configuration file's policies when they change, at startup or while the instance
 * runs. It does not republish policies that this instance has already processed, or that were the
 * last to be published from a file, so a restart does not undo a live edit. Only {@link
 * #getLastError} is thread-safe.
 */
public final class ConfigFileWatcher {
  public static final long POLL_INTERVAL_MS = 400;
  private static final Logger LOG = LoggerFactory.getLogger(ConfigFileWatcher.class);
  private static final String AUTHOR = "the configuration";

  /**
   * A configuration file, and a loader that applies the original flags and environment variables.
   */
  public record ConfigSource(Path file, Supplier<Configuration> loader) {}

  private final PolicyTopicStore policyStore;
  private final KafkaSettings kafkaSettings;
  private final ExtractorCapabilities extractorCapabilities;
  private final @Nullable ConfigSource source;
  private @Nullable Configuration pendingConfig;
  private @Nullable Configuration loadedConfig;
  private boolean isStarting = true;
  private Object fileFingerprint = "";
  private Object loadedFingerprint = "";
  private volatile Optional<String> lastError = Optional.empty();

  public ConfigFileWatcher(
      PolicyTopicStore policyStore, Configuration config, @Nullable ConfigSource source) {
    this.policyStore = policyStore;
    kafkaSettings = config.kafka();
    extractorCapabilities = config.getExtractorCapabilities();
    pendingConfig = config;
    // Only a regular file is watched, because a pipe can be read only once.
    this.source = source != null && Files.isRegularFile(source.file()) ? source : null;
  }

  /** Returns why the file's policies could not be published, if the last attempt failed. */
  public Optional<String> getLastError() {
    return lastError;
  }

  /**
   * Publishes the initial configuration if necessary. A failure is thrown only if no earlier
   * version is available, and is otherwise retried by {@link #pollFile}.
   */
  public void start() {
    Configuration config = requireNonNull(pendingConfig);
    try {
      publishPendingConfig();
    } catch (KafkaException | SluiceFatalException | RequestRejectedException e) {
      if (policyStore.getActivePolicies().findPolicyVersion().isEmpty()) {
        throw e;
      }
      reportPublishFailure(e);
    }
    PolicyVersion activeVersion = policyStore.getActivePolicies().getPolicyVersion();
    if (!activeVersion.yaml().equals(config.policies().yaml())) {
      LOG.warn(
          "The active policies are version {}, and differ from this configuration's. `sluice policies show` prints them",
          activeVersion.version());
    }
  }

  /** Reloads and publishes the file if it has changed. Call it every {@link #POLL_INTERVAL_MS}. */
  public void pollFile() {
    try {
      reloadIfChanged();
      publishPendingConfig();
    } catch (InterruptException _) {
      // The thread was interrupted because the instance is stopping.
    } catch (ConfigurationException e) {
      reportError(
          "The changed configuration is invalid, so the active policies are unchanged: "
              + String.valueOf(e.getMessage()).replace("\n", "; "));
    } catch (RuntimeException e) {
      reportPublishFailure(e);
    }
  }

  private void reportPublishFailure(RuntimeException e) {
    Throwable cause = e.getCause() == null ? e : e.getCause();
    reportError(
        "The configuration's policies could not be checked against the topic, and will be retried: "
            + cause.getMessage());
  }

  private void reportError(String message) {
    Optional<String> error =
        Optional.of(ControlCharacterFilter.sanitizeLine(kafkaSettings.redactSecrets(message)));
    if (!error.equals(lastError)) {
      LOG.error(error.get());
    }
    lastError = error;
  }

  /**
   * Reloads the file once its fingerprint is the same in two consecutive polls, because an editor
   * may still be writing it.
   */
  private void reloadIfChanged() {
    if (source == null) {
      return;
    }
    Object previousFingerprint = fileFingerprint;
    fileFingerprint = readFileFingerprint(source.file());
    if (!fileFingerprint.equals(previousFingerprint) || fileFingerprint.equals(loadedFingerprint)) {
      return;
    }
    loadedFingerprint = fileFingerprint;
    Configuration config = source.loader().get();
    if (loadedConfig != null && loadedConfig.requiresRestartToApply(config)) {
      LOG.warn(
          "Settings other than the policies have changed in {}. They take effect after a restart",
          source.file());
    }
    loadedConfig = config;
    if (!config.getExtractorCapabilities().equals(extractorCapabilities)) {
      // Validates the policies against the running instance's `plan` and registry. The file's own
      // values for those settings apply only after a restart.
      PolicyDocument.parse(config.policies().yaml(), extractorCapabilities);
    }
    pendingConfig = config;
  }

  /**
   * Returns a value that changes whenever the file changes. It follows symbolic links, because
   * Kubernetes updates a ConfigMap by replacing a link.
   */
  private static Object readFileFingerprint(Path file) {
    try {
      BasicFileAttributes attributes = Files.readAttributes(file, BasicFileAttributes.class);
      return Arrays.asList(attributes.fileKey(), attributes.lastModifiedTime(), attributes.size());
    } catch (IOException e) {
      return e.getClass();
    }
  }

  private void publishPendingConfig() {
    Configuration config = pendingConfig;
    if (config == null) {
      return;
    }
    String digest = computeDigest(config);
    policyStore.editPolicies(nextVersion ->
        policyStore
                .getActivePolicies()
                .findPolicyVersion()
                .filter(activeVersion -> !needsPublishing(digest, config, activeVersion))
                .isPresent()
            ? Optional.empty()
            : Optional.of(
                new PolicyVersion(
                    PolicyVersion.CURRENT_FORMAT,
                    nextVersion,
                    System.currentTimeMillis(),
                    AUTHOR,
                    "",
                    digest,
                    config.policiesLocked(),
                    config.policies().yaml())));
    policyStore.setFileDigest(digest);
    pendingConfig = null;
    isStarting = false;
    lastError = Optional.empty();
  }

  private boolean needsPublishing(
      String digest, Configuration config, PolicyVersion activeVersion) {
    // A version from `policies-from: file` contains no live edit, so a restart may replace it.
    boolean removesLock = isStarting && activeVersion.locked() && !config.policiesLocked();
    return removesLock
        || (!digest.equals(activeVersion.fileDigest())
            && (config.policiesLocked() || !digest.equals(policyStore.getFileDigest())));
  }

  private static String computeDigest(Configuration config) {
    return UUID.nameUUIDFromBytes(
            (config.policiesLocked() + config.policies().yaml()).getBytes(UTF_8))
        .toString();
  }
}
