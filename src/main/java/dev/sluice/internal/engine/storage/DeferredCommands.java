package dev.sluice.internal.engine.storage;

import dev.sluice.event.Tenant;
import java.util.Map;
import java.util.TreeMap;

/**
 * The operator commands that still apply to states that exist only in the store. Part of the {@link
 * PartitionMetadata}. Rewriting millions of states at once would exceed the transaction timeout, so
 * a command is applied to each state when the state is loaded.
 *
 * <p>Each deferred command starts a generation. A state is stored with the generation in which it
 * was written, and every command of a later generation applies to it. The caller applies a command
 * to the states on the heap, and marks them dirty.
 */
public final class DeferredCommands {
  /**
   * The last purge of all tenants.
   *
   * @param firstLaterQueueId the purge applies only to the queues with a lower id
   */
  public record PurgeAll(long generation, long monotonicMs, long firstLaterQueueId) {}

  private PurgeAll purgeAll = new PurgeAll(0, 0, 0);
  private long generation;
  private long resumeAllGeneration;
  private final Map<Tenant, Long> resetGenerations = new TreeMap<>();

  public long getCommandGeneration() {
    return generation;
  }

  public void deferResumeAll() {
    resumeAllGeneration = ++generation;
  }

  public void deferPurgeAll(long monotonicMs, long firstLaterQueueId) {
    purgeAll = new PurgeAll(++generation, monotonicMs, firstLaterQueueId);
  }

  public PurgeAll getPurgeAll() {
    return purgeAll;
  }

  public void deferSubkeyReset(Tenant tenant) {
    resetGenerations.put(tenant, ++generation);
  }

  /**
   * Forgets the reset commands up to {@code sweptGeneration}. Call it after every stored state has
   * been loaded once since that generation began.
   */
  public void removeResetsUpTo(long sweptGeneration) {
    resetGenerations.values().removeIf(resetGeneration -> resetGeneration <= sweptGeneration);
  }

  public boolean hasSubkeyReset(Tenant tenant) {
    return resetGenerations.containsKey(tenant);
  }

  public boolean hasSubkeyResetAfter(Tenant tenant, long storedGeneration) {
    return storedGeneration < resetGenerations.getOrDefault(tenant, 0L);
  }

  public boolean hasResumeAllAfter(long storedGeneration) {
    return storedGeneration < resumeAllGeneration;
  }

  void write(ByteWriter out) {
    out.writeVarLong(generation)
        .writeVarLong(resumeAllGeneration)
        .writeVarLong(resetGenerations.size());
    resetGenerations.forEach(
        (tenant, resetGeneration) -> out.writeBytes(tenant.bytes()).writeVarLong(resetGeneration));
  }

  void writePurgeAll(ByteWriter out) {
    out.writeVarLong(purgeAll.generation())
        .writeVarLong(purgeAll.monotonicMs())
        .writeVarLong(purgeAll.firstLaterQueueId());
  }

  void readPurgeAll(ByteReader in) {
    purgeAll = new PurgeAll(in.readVarLong(), in.readVarLong(), in.readVarLong());
  }

  void read(ByteReader in) {
    generation = in.readVarLong();
    resumeAllGeneration = in.readVarLong();
    for (int remaining = in.readListLength(); remaining > 0; remaining--) {
      resetGenerations.put(Tenant.of(in.readBytes()), in.readVarLong());
    }
  }
}
