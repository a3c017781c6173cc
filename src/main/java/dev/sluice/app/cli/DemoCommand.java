package dev.sluice.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.demo.Demo;
import java.io.PrintWriter;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "demo",
    description =
        "Start an embedded Kafka and run Sluice on synthetic tenants, with a consumer that slows down and recovers.")
final class DemoCommand implements Runnable {
  @Option(
      names = "--duration",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = "Stop after this duration, such as 20s. Default: run until Ctrl-C.")
  private @Nullable Long durationMs;

  @Option(
      names = "--traffic-to",
      paramLabel = "HOST:PORT",
      description =
          "Only send the traffic, to this cluster. Sluice must already run there with the demo's configuration.")
  private @Nullable String trafficBootstrapServers;

  @Override
  public void run() {
    Logging.configureLevels("warn", "off");
    PrintWriter out = new PrintWriter(System.out, true, UTF_8);
    // The launcher script sets this property, because System.console() also requires stdin to be a
    // terminal.
    boolean onTerminal = Boolean.getBoolean("sluice.terminal");
    Demo demo =
        new Demo(
            out,
            onTerminal,
            Main.installStopHandler(),
            durationMs == null ? null : Duration.ofMillis(durationMs));
    if (trafficBootstrapServers == null) {
      demo.runWithEmbeddedKafka();
    } else {
      demo.runWithExternalKafka(trafficBootstrapServers);
    }
  }
}
