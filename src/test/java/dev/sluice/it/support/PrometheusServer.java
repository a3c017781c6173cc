package dev.sluice.it.support;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A real Prometheus on loopback. */
public final class PrometheusServer {
  public final String address;

  public PrometheusServer() throws IOException {
    address = KafkaTestClient.findFreeAddress();
  }

  /** Starts Prometheus with the {@code prometheus.yml} in {@code directory}. */
  public ChildProcess startProcess(Path directory) {
    return new ChildProcess(
            directory,
            Map.of(),
            List.of(
                ExternalPrograms.findExecutable("prometheus"),
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=data",
                "--web.listen-address=" + address))
        .awaitOutput("ready to receive");
  }
}
