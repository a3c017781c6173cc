package dev.sluice.internal.engine.state;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.metering.LimitBalances;
import dev.sluice.internal.engine.metering.ShadowModeEvaluator;
import dev.sluice.internal.engine.metering.VirtualSchedule;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.ChunkedStore;
import dev.sluice.internal.engine.storage.DeferredCommands;
import dev.sluice.internal.engine.storage.LimitsCodec;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.engine.storage.SubkeyId;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The stored format of a tenant's or a subkey's state. It writes the current version and reads all
 * versions. A value includes the limits under which its balances accrued, so that it can be
 * migrated after a policy change.
 */
public final class TenantStateCodec {
  /**
   * The maximum number of cached lists of limits. It is far above the number of policies in use,
   * and only bounds growth over many policy changes.
   */
  private static final int MAX_CACHED_LIMIT_LISTS = 20_000;

  // Many states share a few lists of limits, so each list is encoded and decoded once.
  private final Map<List<Limit>, byte[]> encodedLimits = new HashMap<>();
  private final Map<ByteBuffer, List<Limit>> decodedLimits = new HashMap<>();
  private final BacklogIndex backlogs;
  private final DeferredCommands deferredCommands;

  TenantStateCodec(BacklogIndex backlogs, DeferredCommands deferredCommands) {
    this.backlogs = backlogs;
    this.deferredCommands = deferredCommands;
  }

  /** Returns whether a key of the tenants store belongs to a tenant with a backlog. */
  public static boolean isWaitingTenantKey(byte[] key) {
    return key[0] == StoreKeys.WAITING_TENANT;
  }

  /**
   * Returns the number of waiting events that an entry of the tenants store records. A waiting
   * state that is stored in chunks counts as one event.
   */
  public static long readWaitingEventCount(byte[] key, byte[] value) {
    if (key[0] != StoreKeys.WAITING_TENANT && key[0] != StoreKeys.WAITING_SUBKEY) {
      return 0;
    }
    if (ChunkedStore.isChunked(value)) {
      return 1;
    }
    ByteReader in = new ByteReader(value);
    List<Limit> limits = LimitsCodec.decode(in.readBytes());
    LimitBalances.read(limits, in);
    if (in.readBoolean()) {
      VirtualSchedule.read(limits, in);
    }
    return in.readBoolean() ? EventQueue.readEventCount(in) : 0;
  }

  byte[] encode(RateLimitState state) {
    clearCachesIfFull();
    ByteWriter out = new ByteWriter(96).setVersion(ByteWriter.CURRENT_VERSION);
    writeMeters(state.getBalances(), out);
    writeOptional(state.getVirtualSchedule(), out, VirtualSchedule::write);
    EventQueue queue = state.getQueue();
    writeOptional(queue, out, EventQueue::write);

    // These fields exist since format version 2.
    out.writeVarLong(queue == null ? 0 : queue.getPurgedUpToMs()).writeString(state.getPlan());
    writeOptional(
        state instanceof TenantState tenant ? tenant.getDeadLetterPause() : null,
        out,
        TenantStateCodec::writePause);
    writeOptional(state.getReplacedLimitBalances(), out, this::writeMeters);
    writeOptional(state.getShadowEvaluator(), out, this::writeShadow);

    // This field exists since format version 3.
    out.writeVarLong(state instanceof TenantState tenant ? tenant.getSendBackUntilMs() : 0);

    // This field exists since format version 4.
    return out.writeVarLong(deferredCommands.getCommandGeneration()).toBytes();
  }

  static <T> void writeOptional(
      @Nullable T value, ByteWriter out, BiConsumer<T, ByteWriter> writer) {
    out.writeBoolean(value != null);
    if (value != null) {
      writer.accept(value, out);
    }
  }

  private void writeMeters(LimitBalances meters, ByteWriter out) {
    meters.write(writeLimits(meters.getLimits(), out));
  }

  private void writeShadow(ShadowModeEvaluator shadow, ByteWriter out) {
    shadow.write(writeLimits(shadow.getSchedule().getLimits(), out));
  }

  private static void writePause(TenantState.DeadLetterPause pause, ByteWriter out) {
    out.writeString(pause.cause()).writeVarLong(pause.lastCommandId());
  }

  private ByteWriter writeLimits(List<Limit> limits, ByteWriter out) {
    return out.writeBytes(encodedLimits.computeIfAbsent(limits, LimitsCodec::encode));
  }

  /**
   * Decodes a tenant's state, and applies any operator commands that were issued since it was
   * stored. The caller must apply the current policies.
   */
  TenantState decodeTenant(Tenant tenant, Policy placeholderPolicy, byte[] value) {
    return decode(
        tenant, null, value, meters -> new TenantState(tenant, placeholderPolicy, null, meters));
  }

  /**
   * Decodes a subkey's state, and applies any operator commands that were issued since it was
   * stored. The caller must apply the current policies.
   */
  SubkeyState decodeSubkey(
      SubkeyId subkey, @Nullable TenantBacklog backlog, Policy placeholderPolicy, byte[] value) {
    return decode(
        subkey.tenant(),
        backlog,
        value,
        meters -> new SubkeyState(subkey, placeholderPolicy, null, meters));
  }

  private <S extends RateLimitState> S decode(
      Tenant tenant,
      @Nullable TenantBacklog backlog,
      byte[] value,
      Function<LimitBalances, S> stateFactory) {
    clearCachesIfFull();
    return decodeOrReportCorruption(
        tenant,
        () -> {
          ByteReader in = new ByteReader(value);
          S state = stateFactory.apply(readMeters(in));
          readFieldsAfterBalances(state, backlog, in);
          return state;
        });
  }

  /**
   * Runs a decoder of the tenant's state, and reports a value that a meter rejects as corruption.
   */
  static <T> T decodeOrReportCorruption(Tenant tenant, Supplier<T> decoder) {
    try {
      return decoder.get();
    } catch (IllegalArgumentException | IndexOutOfBoundsException | ArithmeticException _) {
      throw ByteReader.createCorruptionError(
          "a state of tenant \"%s\" has a field that is out of range"
              .formatted(tenant.toEscapedName()));
    }
  }

  private void readFieldsAfterBalances(
      RateLimitState state, @Nullable TenantBacklog backlog, ByteReader in) {
    VirtualSchedule schedule =
        in.readBoolean() ? VirtualSchedule.read(state.getBalances().getLimits(), in) : null;
    EventQueue queue =
        in.readBoolean() ? backlogs.createQueue(state, backlog, in.readVarLong()) : null;
    if (queue != null) {
      queue.decodeAfterQueueId(in);
    }

    boolean isVersion2 = in.hasVersionAtLeast(ByteWriter.VERSION_2);
    long purgedUpToMs = isVersion2 ? in.readVarLong() : 0;
    String plan = isVersion2 ? in.readNullableString() : null;
    TenantState.DeadLetterPause pause =
        isVersion2 && in.readBoolean()
            ? new TenantState.DeadLetterPause(in.readString(), in.readVarLong())
            : null;
    LimitBalances suspendedMeters = isVersion2 && in.readBoolean() ? readMeters(in) : null;
    ShadowModeEvaluator shadow =
        isVersion2 && in.readBoolean() ? ShadowModeEvaluator.read(readLimits(in), in) : null;
    long sendBackUntilMs = in.hasVersionAtLeast(ByteWriter.VERSION_3) ? in.readVarLong() : 0;
    long generation = in.hasVersionAtLeast(ByteWriter.VERSION_4) ? in.readVarLong() : 0;

    state.restoreOptionalFields(schedule, plan, suspendedMeters, shadow);
    if (queue != null) {
      queue.restorePurgedUpToMs(purgedUpToMs);
    }
    switch (state) {
      case TenantState tenant -> {
        if (!deferredCommands.hasResumeAllAfter(generation)) {
          tenant.setDeadLetterPause(pause);
          tenant.pauseAfterSendBack(sendBackUntilMs);
        }
      }
      case SubkeyState subkey -> {
        if (deferredCommands.hasSubkeyResetAfter(subkey.getTenant(), generation)) {
          subkey.resetBalances();
        }
      }
    }
  }

  private LimitBalances readMeters(ByteReader in) {
    return LimitBalances.read(readLimits(in), in);
  }

  private List<Limit> readLimits(ByteReader in) {
    byte[] bytes = in.readBytes();
    return decodedLimits.computeIfAbsent(ByteBuffer.wrap(bytes), _ -> LimitsCodec.decode(bytes));
  }

  private void clearCachesIfFull() {
    if (encodedLimits.size() + decodedLimits.size() > MAX_CACHED_LIMIT_LISTS) {
      encodedLimits.clear();
      decodedLimits.clear();
    }
  }
}
