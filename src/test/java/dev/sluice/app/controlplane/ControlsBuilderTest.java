package dev.sluice.app.controlplane;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.event.Tenant;
import dev.sluice.policy.Controls.Action;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ControlsBuilderTest {
  private final ControlsBuilder builder = new ControlsBuilder(ControlsVersion.EMPTY, 1000);

  @Test
  void repeatedCommandEvictsNoOtherCommand() {
    builder.addCommand(Action.PURGE, Tenant.of("a"));
    assertThat(builder.buildVersion(1, "", "").format()).isEqualTo(2);
    IntStream.range(0, 6000).forEach(_ -> builder.addCommand(Action.RESET, Tenant.of("a")));

    ControlsVersion version = builder.buildVersion(2, "", "");
    assertThat(version.commands())
        .extracting(ControlsVersion.StoredCommand::id)
        .containsExactly(1000L, 7000L);
    assertThat(version.format()).isEqualTo(2);
  }

  @Test
  void largestControlsFitOneRecordAndRoundTrip() {
    for (int index = 0; index < 5500; index++) {
      byte[] name = Arrays.copyOf(Tenant.of("t" + index).bytes(), index < 3000 ? 8 : 100);
      builder.addCommand(Action.RESET, Tenant.of(name));
    }
    for (int index = 0; index < ControlsEditor.MAX_TENANTS; index++) {
      Tenant tenant = Tenant.of(Arrays.copyOf(Tenant.of("t" + index).bytes(), Tenant.MAX_BYTES));
      builder.pauses.put(
          tenant.toEscapedName(), new ControlsVersion.StoredPause("x".repeat(250), 1));
    }
    ControlsVersion version = builder.buildVersion(1, "", "");
    assertThat(version.commands()).hasSize(5000);
    assertThat(PolicyRecordParser.parseControls(VersionedJsonCodec.encode(version), _ -> {}))
        .isEqualTo(version);
  }
}
