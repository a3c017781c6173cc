package dev.sluice.benchmark.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.benchmark.baseline.TenantLocation;
import java.util.Arrays;
import java.util.Base64;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.utils.Utils;

/**
 * Generates a workload's events. An event is a pure function of its event number, so the output can
 * be verified without storing the input.
 *
 * @param tenantIndexFunction maps an event number to a tenant index below {@code tenantCount}
 * @param valueBytes the size of each value, which is a JSON object
 */
public record EventGenerator(
    int tenantCount,
    IntUnaryOperator tenantIndexFunction,
    int valueBytes,
    TenantLocation tenantLocation,
    int partitionCount) {
  private static final String VALUE_PREFIX = "{\"id\":\"";
  private static final int EVENT_NUMBER_DIGITS = 10;
  private static final long LARGE_PRIME = 2_654_435_761L;
  private static final byte[] PADDING = generatePadding();

  /**
   * Returns a generator that uses every tenant once in a permuted order, then picks tenants at
   * random.
   */
  public static EventGenerator ofRandomTenants(int tenantCount) {
    return ofTenantFunction(
        tenantCount,
        eventNumber ->
            (int)
                ((eventNumber < tenantCount
                        ? eventNumber * LARGE_PRIME
                        : generateRandomLong(eventNumber))
                    % tenantCount));
  }

  public static EventGenerator ofTenantFunction(
      int tenantCount, IntUnaryOperator tenantIndexFunction) {
    return new EventGenerator(tenantCount, tenantIndexFunction, 200, TenantLocation.KEY, 4);
  }

  public EventGenerator withValueBytes(int bytes) {
    return new EventGenerator(
        tenantCount, tenantIndexFunction, bytes, tenantLocation, partitionCount);
  }

  public EventGenerator withTenantLocation(TenantLocation newLocation) {
    return new EventGenerator(
        tenantCount, tenantIndexFunction, valueBytes, newLocation, partitionCount);
  }

  public EventGenerator withPartitionCount(int count) {
    return new EventGenerator(tenantCount, tenantIndexFunction, valueBytes, tenantLocation, count);
  }

  /** Returns a copy in which one new tenant sends every event from {@code firstEventNumber} on. */
  EventGenerator withBurstFrom(int firstEventNumber) {
    IntUnaryOperator withBurst =
        eventNumber ->
            eventNumber < firstEventNumber
                ? tenantIndexFunction.applyAsInt(eventNumber)
                : tenantCount;
    return new EventGenerator(
        tenantCount + 1, withBurst, valueBytes, tenantLocation, partitionCount);
  }

  String getTenantName(int eventNumber) {
    return formatTenantName(tenantIndexFunction.applyAsInt(eventNumber));
  }

  private static String formatTenantName(int tenantIndex) {
    return "tenant-" + tenantIndex;
  }

  /** Returns the input partition of a tenant's events, if they are keyed by tenant. */
  public int getTenantPartition(int tenantIndex) {
    return getKeyPartition(formatTenantName(tenantIndex).getBytes(UTF_8));
  }

  private int getKeyPartition(byte[] key) {
    return Utils.toPositive(Utils.murmur2(key)) % partitionCount;
  }

  ProducerRecord<byte[], byte[]> createRecord(String topic, int eventNumber) {
    String tenant = getTenantName(eventNumber);
    byte[] key =
        (tenantLocation == TenantLocation.KEY ? tenant : "order-" + eventNumber).getBytes(UTF_8);
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(topic, getKeyPartition(key), key, createValue(eventNumber, tenant));
    if (tenantLocation == TenantLocation.HEADER) {
      record.headers().add(TenantLocation.FIELD_NAME, tenant.getBytes(UTF_8));
    }
    return record;
  }

  private byte[] createValue(int eventNumber, String tenant) {
    String id = Long.toString(10_000_000_000L + eventNumber).substring(1);
    byte[] fields =
        (VALUE_PREFIX + id + "\",\"type\":\"created\",\"customer\":\"" + tenant + "\",\"note\":\"")
            .getBytes(UTF_8);
    byte[] value = Arrays.copyOf(fields, valueBytes);
    int paddingOffset = (int) (generateRandomLong(~eventNumber) % (PADDING.length - valueBytes));
    System.arraycopy(PADDING, paddingOffset, value, fields.length, valueBytes - fields.length);
    value[valueBytes - 2] = '"';
    value[valueBytes - 1] = '}';
    return value;
  }

  static int parseEventNumber(byte[] value) {
    return Integer.parseInt(new String(value, VALUE_PREFIX.length(), EVENT_NUMBER_DIGITS, UTF_8));
  }

  private static long generateRandomLong(int seed) {
    return new SplittableRandom(seed).nextLong() >>> 1;
  }

  private static byte[] generatePadding() {
    byte[] bytes = new byte[1 << 18];
    new SplittableRandom(1).nextBytes(bytes);
    return Base64.getUrlEncoder().withoutPadding().encode(bytes);
  }
}
