package dev.sluice.faults.harness;

import kafka.Kafka;
import kafka.tools.StorageTool;

/** Main class of a broker that keeps its data across restarts. */
public final class BrokerNodeMain {
  private BrokerNodeMain() {}

  /** Takes two arguments: the broker's properties file and the cluster id. */
  public static void main(String[] args) {
    String[] formatArguments = {
      "format", "--ignore-formatted", "--cluster-id=" + args[1], "--config", args[0]
    };
    if (StorageTool.execute(formatArguments, System.out) == 0) {
      Kafka.main(new String[] {args[0]});
    }
  }
}
