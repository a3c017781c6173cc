package dev.sluice.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.parse.ConfigKeys;
import org.junit.jupiter.api.Test;

class SettingFlagTest {
  @Test
  void everyFlagNamesAnOverridableSetting() {
    assertThat(SettingFlag.values())
        .extracting(SettingFlag::getSettingName)
        .isSubsetOf(ConfigKeys.OVERRIDABLE);
  }
}
