package dev.sluice.internal.engine;

import dev.sluice.internal.engine.storage.EventCodec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;

/** Reads the frozen samples of stored formats. Each line is a store, a key and a value in hex. */
final class StoredSample {
  private StoredSample() {}

  static Path getPath(String version) {
    return Path.of("src/test/resources/formats/version-" + version + ".txt");
  }

  /** Loads the sample into the harness's stores, and returns its last event, or null. */
  static TestEvent load(Path sample, LimiterHarness harness) throws IOException {
    TestEvent event = null;
    for (String line : Files.readAllLines(sample)) {
      String[] fields = line.split(" ", 3);
      byte[] value = HexFormat.of().parseHex(fields[2]);
      if (fields[0].equals("event")) {
        event = new TestEvent(EventCodec.decode(value));
      } else {
        (fields[0].equals("tenants") ? harness.tenantStore : harness.backlogStore)
            .entries.put(HexFormat.of().parseHex(fields[1]), value);
      }
    }
    return event;
  }
}
