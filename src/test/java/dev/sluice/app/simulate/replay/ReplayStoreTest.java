package dev.sluice.app.simulate.replay;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ReplayStoreTest {
  @Test
  void storesSharingSpillStoreBehaveAsIndependentMaps() {
    Random random = new Random(1);
    byte[][][] expected = new byte[2][30][];
    try (DiskSpillStore spillStore = new DiskSpillStore(2000)) {
      List<ReplayStore> stores = List.of(new ReplayStore(spillStore), new ReplayStore(spillStore));
      for (int step = 0; step < 5000; step++) {
        int storeIndex = random.nextInt(2);
        int keyIndex = random.nextInt(30);
        byte[] key = {(byte) keyIndex};
        assertThat(stores.get(storeIndex).get(key)).isEqualTo(expected[storeIndex][keyIndex]);

        expected[storeIndex][keyIndex] =
            random.nextInt(3) == 0 ? null : new byte[random.nextInt(300)];
        stores.get(storeIndex).put(key, expected[storeIndex][keyIndex]);
        assertThat(spillStore.availableHeapBytes).isBetween(0L, 2000L);
      }
    }
  }
}
