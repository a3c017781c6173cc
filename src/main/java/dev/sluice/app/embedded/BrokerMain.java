package dev.sluice.app.embedded;

import dev.sluice.app.runtime.SignalHandlers;
import dev.sluice.app.tempfiles.NativeLibraries;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import kafka.Kafka;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Utils;

/**
 * The main class of an {@link EmbeddedKafka}'s child JVM. It exits when its parent exits or is
 * killed.
 */
public final class BrokerMain {
  private BrokerMain() {}

  /**
   * Formats the storage and runs the broker. {@code args[0]} is the broker's properties file, whose
   * directory is deleted when the parent exits.
   */
  public static void main(String[] args) {
    // Ignores Ctrl-C, which signals the entire process group. The parent needs a running broker in
    // order to shut down cleanly.
    SignalHandlers.registerStopHandler(() -> {});
    File directory = new File(args[0]).getAbsoluteFile().getParentFile();
    Thread.ofPlatform().daemon().name("orphan-watch").start(() -> haltWhenParentExits(directory));
    NativeLibraries.loadCodecs();
    String[] formatArguments = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config", args[0]};
    if (StorageTool.execute(formatArguments, System.out) == 0) {
      Kafka.main(args);
    }
  }

  /**
   * Blocks until stdin reaches end of file, which happens when the parent process exits, then
   * deletes {@code directory} and halts.
   */
  private static void haltWhenParentExits(File directory) {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
      Utils.delete(directory);
    } catch (IOException e) {
      System.err.println("Cannot delete " + directory + ": " + e);
    } finally {
      Runtime.getRuntime().halt(0);
    }
  }
}
