package dev.sluice.app.controlplane;

import static java.util.Objects.requireNonNull;

import dev.sluice.event.TopicLimits;
import dev.sluice.internal.text.ControlCharacterFilter;
import dev.sluice.policy.Policies;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the active versions of the policies and controls, and supplies their combination to the
 * partition limiters. Thread-safe. {@link #get} is called for every event, and is one volatile
 * read.
 */
public final class ActivePolicySupplier implements Supplier<Policies> {
  private static final Logger LOG = LoggerFactory.getLogger(ActivePolicySupplier.class);

  private final Runnable changeListener;
  private long maxRecordBytes = TopicLimits.DEFAULT_MAX_MESSAGE_BYTES;
  private volatile @Nullable PolicyVersion policyVersion;
  private volatile ControlsVersion controlsVersion = ControlsVersion.EMPTY;
  private volatile @Nullable Policies effectivePolicies;
  private long scheduledExpiryMs = Long.MAX_VALUE;

  ActivePolicySupplier(Runnable changeListener) {
    this.changeListener = changeListener;
  }

  @Override
  public Policies get() {
    return requireNonNull(effectivePolicies, "no policies have been loaded yet");
  }

  Optional<PolicyVersion> findPolicyVersion() {
    return Optional.ofNullable(policyVersion);
  }

  public PolicyVersion getPolicyVersion() {
    return findPolicyVersion()
        .orElseThrow(() ->
            RequestRejectedException.unavailable(
                "no policies have been published. Start Sluice first"));
  }

  public ControlsVersion getControlsVersion() {
    return controlsVersion;
  }

  /**
   * Sets the largest record that the input topics accept, which determines the default burst of a
   * limit in bytes.
   */
  public synchronized void setMaxRecordBytes(long newMaxRecordBytes) {
    if (newMaxRecordBytes != maxRecordBytes) {
      maxRecordBytes = newMaxRecordBytes;
      findPolicyVersion()
          .ifPresent(version -> updateEffectivePolicies(version.parsePolicies(newMaxRecordBytes)));
    }
  }

  /**
   * Lowers the active version numbers to at most {@link VersionedDocument#VERSION_BASE}. Call it
   * before the policies topic is read from its start, because a recreated topic accepts no higher
   * version.
   */
  synchronized void clampVersionNumbers() {
    PolicyVersion activeVersion = policyVersion;
    if (activeVersion != null && activeVersion.version() > VersionedDocument.VERSION_BASE) {
      policyVersion = activeVersion.withVersion(VersionedDocument.VERSION_BASE);
    }
    if (controlsVersion.version() > VersionedDocument.VERSION_BASE) {
      controlsVersion = controlsVersion.withVersion(VersionedDocument.VERSION_BASE);
    }
  }

  /** Activates each given version, unless its number is below that of the active version. */
  void applyVersions(Optional<PolicyVersion> newPolicies, Optional<ControlsVersion> newControls) {
    if (applyVersionsIfNewer(newPolicies, newControls)) {
      changeListener.run();
    }
  }

  private synchronized boolean applyVersionsIfNewer(
      Optional<PolicyVersion> newPolicies, Optional<ControlsVersion> newControls) {
    PolicyVersion previousVersion = policyVersion;
    Optional<PolicyVersion> nextPolicies =
        newPolicies.filter(next ->
            previousVersion == null
                || (next.version() >= previousVersion.version() && !next.equals(previousVersion)));
    Optional<ControlsVersion> nextControls =
        newControls.filter(
            next -> next.version() >= controlsVersion.version() && !next.equals(controlsVersion));
    nextControls.ifPresent(next -> controlsVersion = next);
    if (nextPolicies.isPresent()) {
      updateEffectivePolicies(nextPolicies.get().parsePolicies(maxRecordBytes));
      policyVersion = nextPolicies.get();
    } else if (nextControls.isPresent() && effectivePolicies != null) {
      updateEffectivePolicies(effectivePolicies);
    }
    nextPolicies.ifPresent(next ->
        LOG.info(
            "Policies version {} is active: {}",
            next.version(),
            ControlCharacterFilter.sanitizeLine(
                "by " + next.by() + (next.note().isEmpty() ? "" : ", " + next.note()))));
    nextControls.ifPresent(next ->
        LOG.info(
            "Controls version {} is active: {}",
            next.version(),
            ControlCharacterFilter.sanitizeLine("by " + next.by() + ", " + next.change())));
    return nextPolicies.isPresent() || nextControls.isPresent();
  }

  private void updateEffectivePolicies(Policies policies) {
    long nowMs = System.currentTimeMillis();
    effectivePolicies = policies.with(controlsVersion.toControls(nowMs, maxRecordBytes), nowMs);
    long nextExpiryMs = controlsVersion.findNextExpiryMs(nowMs).orElse(Long.MAX_VALUE);
    if (nextExpiryMs < scheduledExpiryMs) {
      scheduledExpiryMs = nextExpiryMs;
      CompletableFuture.delayedExecutor(nextExpiryMs - nowMs, TimeUnit.MILLISECONDS)
          .execute(this::expireOverrides);
    }
  }

  /**
   * Removes the overrides that have expired. A local timer calls it, so that an override expires
   * even while the policies topic is unreadable.
   */
  private synchronized void expireOverrides() {
    Policies previousPolicies = get();
    scheduledExpiryMs = Long.MAX_VALUE;
    updateEffectivePolicies(previousPolicies);
    previousPolicies
        .controls()
        .findChangedTenants(get().controls())
        .forEach(tenant ->
            LOG.info("The override of tenant \"{}\" has expired", tenant.toEscapedName()));
  }
}
