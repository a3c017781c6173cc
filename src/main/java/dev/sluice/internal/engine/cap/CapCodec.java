package dev.sluice.internal.engine.cap;

import dev.sluice.internal.cap.coordinator.CapCoordinator;
import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.cap.protocol.TokenLease;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** The binary formats of the cap's messages and of the coordinator's snapshot. */
public final class CapCodec {
  private CapCodec() {}

  public static byte[] encode(CapMessage.Demand demand) {
    ByteWriter out =
        new ByteWriter(128)
            .writeBoolean(false)
            .writeVarLong(demand.partition())
            .writeVarLong(demand.sentMs())
            .writeVarLong(demand.lastGrantRound())
            .writeVarLong(demand.buckets().size());
    demand.buckets().forEach(bucket -> out.writeDouble(bucket.weight()).writeDouble(bucket.rate()));
    return out.writeVarLong(demand.eventCost())
        .writeVarLong(demand.shortfall())
        .writeBoolean(demand.isLowOnTokens())
        .writeVarLong(demand.releasedEvents())
        .writeVarLong(demand.releasedCost())
        .toBytes();
  }

  public static byte[] encode(CapMessage.Grant grant) {
    ByteWriter out =
        new ByteWriter(256)
            .writeBoolean(true)
            .writeVarLong(grant.round())
            .writeVarLong(grant.sentMs())
            .writeVarLong(grant.reserve())
            .writeDouble(grant.fairShare())
            .writeVarLong(grant.holdbackMs());
    out.writeBoolean(grant.breakerOpen())
        .writeBoolean(grant.needsAck())
        .writeVarLong(grant.leases().size());
    grant
        .leases()
        .forEach(lease ->
            out.writeVarLong(lease.fromMs() - grant.sentMs())
                .writeVarLong(lease.untilMs() - grant.sentMs())
                .writeVarLong(lease.amount()));
    return out.toBytes();
  }

  public static CapMessage decode(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    if (!in.readBoolean()) {
      return new CapMessage.Demand(
          in.readVarInt(),
          in.readVarLong(),
          in.readVarLong(),
          readList(in, () -> new CapMessage.DemandBucket(in.readDouble(), in.readDouble())),
          in.readVarLong(),
          in.readVarLong(),
          in.readBoolean(),
          in.readVarLong(),
          in.readVarLong());
    }
    long round = in.readVarLong();
    long sentMs = in.readVarLong();
    return new CapMessage.Grant(
        round,
        sentMs,
        in.readVarLong(),
        in.readDouble(),
        in.readVarLong(),
        in.readBoolean(),
        in.readBoolean(),
        readList(
            in,
            () ->
                new TokenLease(
                    sentMs + in.readVarLong(), sentMs + in.readVarLong(), in.readVarLong())));
  }

  private static <T> List<T> readList(ByteReader in, Supplier<T> itemReader) {
    List<T> items = new ArrayList<>();
    for (int remaining = in.readListLength(); remaining > 0; remaining--) {
      items.add(itemReader.get());
    }
    return items;
  }

  static byte[] encode(CapCoordinator.CoordinatorSnapshot snapshot) {
    return new ByteWriter(64)
        .writeVarLong(snapshot.atMs())
        .writeVarLong(snapshot.round())
        .writeVarLong(snapshot.leasedUntilMs())
        .writeVarLong(snapshot.reservedTokens())
        .writeDouble(snapshot.adaptedRate())
        .writeVarLong(snapshot.warmUpElapsedMs())
        .writeBoolean(snapshot.breakerOpen())
        .toBytes();
  }

  public static CapCoordinator.CoordinatorSnapshot decodeSnapshot(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    return new CapCoordinator.CoordinatorSnapshot(
        in.readVarLong(),
        in.readVarLong(),
        in.readVarLong(),
        in.readVarLong(),
        in.readDouble(),
        in.readVarLong(),
        in.readBoolean());
  }
}
