package dev.sluice.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Creates key stores for a broker's TLS listener. */
public final class KeyStores {
  private KeyStores() {}

  /** Creates a key store for 127.0.0.1, which clients can also use as their trust store. */
  public static Path createSelfSigned(Path directory, String password) throws IOException {
    Path keyStore = directory.resolve("keys.p12");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
    command.addAll(
        List.of("-genkeypair -keyalg EC -dname CN=test -ext SAN=ip:127.0.0.1".split(" ")));
    command.addAll(List.of("-keystore", keyStore.toString(), "-storepass", password));
    assertThat(new ProcessBuilder(command).start().onExit().join().exitValue()).isZero();
    return keyStore;
  }
}
