package dev.sluice.internal.engine.storage;

import dev.sluice.event.Tenant;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The key formats of the tenants store and the backlog store. The first byte is the key's type. */
public final class StoreKeys {
  static final byte CHUNK = 0;
  private static final byte METADATA = 1;
  public static final byte WAITING_TENANT = 2;
  public static final byte IDLE_TENANT = 3;
  static final byte SEGMENT = 4;
  public static final byte IDLE_SUBKEY = 5;
  public static final byte WAITING_SUBKEY = 6;
  public static final byte PAGED_BACKLOG = 7;
  public static final byte DUE_TIME_INDEX = 8;
  public static final byte CAP_INDEX = 9;

  private StoreKeys() {}

  public static byte[] createMetadataKey() {
    return new byte[] {METADATA};
  }

  /** Returns the key of the cap coordinator's snapshot. */
  public static byte[] createCoordinatorKey() {
    return new byte[] {METADATA, 1};
  }

  public static byte[] createTenantKey(Tenant tenant, boolean isWaiting) {
    return createKey(isWaiting ? WAITING_TENANT : IDLE_TENANT, tenant);
  }

  public static byte[] createPagedBacklogKey(Tenant tenant) {
    return createKey(PAGED_BACKLOG, tenant);
  }

  private static byte[] createKey(byte type, Tenant tenant) {
    return ByteBuffer.allocate(1 + tenant.bytes().length).put(type).put(tenant.bytes()).array();
  }

  public static byte[] createSubkeyKey(SubkeyId subkey, boolean isWaiting) {
    byte[] key =
        new ByteWriter(64)
            .writeBytes(subkey.tenant().bytes())
            .writeString(subkey.source())
            .writeBytes(subkey.name().bytes())
            .toBytes();
    key[0] = isWaiting ? WAITING_SUBKEY : IDLE_SUBKEY;
    return key;
  }

  /** Returns the prefix that matches exactly the keys of the tenant's idle or waiting subkeys. */
  public static byte[] createSubkeyPrefix(Tenant tenant, boolean isWaiting) {
    byte[] prefix = new ByteWriter(64).writeBytes(tenant.bytes()).toBytes();
    prefix[0] = isWaiting ? WAITING_SUBKEY : IDLE_SUBKEY;
    return prefix;
  }

  /**
   * Parses the subkey from a state's store key. Returns null if the key belongs to a tenant and not
   * a subkey.
   */
  public static @Nullable SubkeyId parseSubkey(byte[] key) {
    if (key[0] != IDLE_SUBKEY && key[0] != WAITING_SUBKEY) {
      return null;
    }
    byte[] fields = key.clone();
    fields[0] = ByteWriter.VERSION_1;
    ByteReader in = new ByteReader(fields);
    return new SubkeyId(Tenant.of(in.readBytes()), in.readString(), Tenant.of(in.readBytes()));
  }

  public static Tenant parseTenant(byte[] key) {
    SubkeyId subkey = parseSubkey(key);
    return subkey != null ? subkey.tenant() : Tenant.of(Arrays.copyOfRange(key, 1, key.length));
  }

  static byte[] createSegmentKey(long backlogId, byte queueType, long segmentIndex) {
    return ByteBuffer.allocate(18)
        .put(SEGMENT)
        .putLong(backlogId)
        .put(queueType)
        .putLong(segmentIndex)
        .array();
  }

  static byte[] createChunkKey(byte[] key, int index) {
    return ByteBuffer.allocate(5 + key.length).put(CHUNK).putInt(index).put(key).array();
  }

  /** Returns the smallest key that is greater than {@code key}. */
  public static byte[] createSuccessorKey(byte[] key) {
    return Arrays.copyOf(key, key.length + 1);
  }
}
