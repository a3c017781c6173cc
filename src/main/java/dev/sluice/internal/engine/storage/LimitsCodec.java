package dev.sluice.internal.engine.storage;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;

/** The stored format of the list of limits under which a state's balances accrued. */
public final class LimitsCodec {
  /** An algorithm is stored as its index in this list, so the order must not change. */
  private static final List<Algorithm> ALGORITHMS =
      List.of(
          Algorithm.TOKEN_BUCKET,
          Algorithm.LEAKY_BUCKET,
          Algorithm.FIXED_WINDOW,
          Algorithm.SLIDING_WINDOW,
          Algorithm.SLIDING_LOG);

  private LimitsCodec() {}

  public static byte[] encode(List<Limit> limits) {
    ByteWriter out = new ByteWriter(32).writeVarLong(limits.size());
    for (Limit limit : limits) {
      Rate rate = limit.rate();
      out.writeVarLong(ALGORITHMS.indexOf(limit.algorithm()));
      out.writeVarLong(rate.amount().unscaledValue().longValueExact())
          .writeVarLong(rate.amount().scale());
      out.writeVarLong(rate.periodMs()).writeBoolean(rate.inBytes()).writeVarLong(limit.burst());
      out.writeVarLong(limit.cost().sources().size());
      limit.cost().sources().forEach(out::writeString);
      out.writeVarLong(limit.cost().whenMissing().orElse(-1));
    }
    if (!limits.isEmpty() && limits.getFirst().per() != null) {
      out.setVersion(ByteWriter.VERSION_3).writeString(limits.getFirst().per());
    }
    return out.toBytes();
  }

  public static List<Limit> decode(byte[] value) {
    ByteReader in = new ByteReader(value);
    Limit[] limits = new Limit[in.readListLength()];
    for (int i = 0; i < limits.length; i++) {
      Algorithm algorithm = ALGORITHMS.get(in.readVarInt());
      BigDecimal amount = BigDecimal.valueOf(in.readVarLong(), in.readVarInt());
      Rate rate = new Rate(amount, in.readVarLong(), in.readBoolean());
      long burst = in.readVarLong();
      String[] sources = new String[in.readListLength()];
      Arrays.setAll(sources, _ -> in.readString());
      long whenMissing = in.readVarLong();
      Cost cost = whenMissing < 0 ? Cost.of(sources) : Cost.of(sources).orElse(whenMissing);
      limits[i] = new Limit(algorithm, rate, burst, cost);
    }
    if (in.hasVersionAtLeast(ByteWriter.VERSION_3)) {
      String per = in.readString();
      Arrays.setAll(limits, i -> limits[i].per(per));
    }
    return List.of(limits);
  }
}
