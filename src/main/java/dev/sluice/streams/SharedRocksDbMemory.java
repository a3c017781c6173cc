package dev.sluice.streams;

import dev.sluice.internal.streams.spec.TopologyNames;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.CompactionStyle;
import org.rocksdb.CompressionType;
import org.rocksdb.IndexType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.WriteBufferManager;

/**
 * Gives all RocksDB stores in the process one shared block cache and write buffer budget, in place
 * of about 100 MiB per store and partition. It also tunes a limiter's tenants and backlog stores.
 * {@code Sluice.streamsSettings()} sets this class as {@code rocksdb.config.setter}.
 */
public final class SharedRocksDbMemory implements RocksDBConfigSetter {
  private static final long CACHE_BYTES = RocksDbMemoryBudget.getCacheBytes();

  /**
   * The block cache that all stores share. It has 16 shards, and up to half of each is reserved for
   * index and filter blocks.
   */
  private static final Cache CACHE = new LRUCache(CACHE_BYTES, 4, false, 0.5);

  /**
   * The write buffer budget that all stores share. It is charged to the block cache, so {@code
   * CACHE_BYTES} bounds both.
   */
  private static final WriteBufferManager WRITE_BUFFERS =
      new WriteBufferManager(CACHE_BYTES / 2, CACHE);

  private static final long ARENA_BLOCK_BYTES = 32 << 10;
  private static final int FULL_FILTER_STORE_COUNT = 16;
  private static final AtomicInteger OPEN_STORE_COUNT = new AtomicInteger();

  @Override
  public void setConfig(String storeName, Options options, Map<String, Object> configs) {
    BlockBasedTableConfig tableConfig = (BlockBasedTableConfig) options.tableFormatConfig();
    tableConfig.setBlockCache(CACHE).setCacheIndexAndFilterBlocks(true);
    // An unpartitioned index or filter of a large file would be evicted, and reread on every get.
    tableConfig.setIndexType(IndexType.kTwoLevelIndexSearch).setPartitionFilters(true);
    tableConfig
        .setCacheIndexAndFilterBlocksWithHighPriority(true)
        .setPinTopLevelIndexAndFilter(true);
    options.setTableFormatConfig(tableConfig);
    options.setWriteBufferManager(WRITE_BUFFERS);
    // An empty write buffer already takes an arena block, by default 1 MiB, and its filter.
    // A hundred stores would then exceed the budget, and flush at every commit.
    options.setArenaBlockSize(ARENA_BLOCK_BYTES);
    options.setWriteBufferSize(Math.min(options.writeBufferSize(), CACHE_BYTES / 16));
    int storeCount = OPEN_STORE_COUNT.incrementAndGet();
    if (storeName.endsWith(TopologyNames.BACKLOG_SUFFIX)) {
      // A queue's segments are adjacent and read in order, so enable the system's read-ahead.
      options.setAdviseRandomOnOpen(false);
      // Universal compaction (Streams' default) rewrites the entire store at once, and retains
      // released events until then.
      options.setCompactionStyle(CompactionStyle.LEVEL);
      options
          .setTargetFileSizeBase(16L << 20)
          .setMaxBytesForLevelBase(64L << 20)
          .setMaxCompactionBytes(128L << 20);
    } else if (storeName.endsWith(TopologyNames.TENANTS_SUFFIX)) {
      // Every tenant's value repeats its limits, so the files compress well.
      options.setCompressionType(CompressionType.LZ4_COMPRESSION);
      // Most lookups of evicted tenants miss the memtable, which a Bloom filter detects early.
      // With many stores each memtable stays small, so a smaller filter is enough.
      options
          .setMemtableWholeKeyFiltering(true)
          .setMemtablePrefixBloomSizeRatio(
              0.02 * Math.min(1, (double) FULL_FILTER_STORE_COUNT / storeCount));
    }
  }

  @Override
  public void close(String storeName, Options options) {
    // The cache and the write buffer manager are shared, so no store closes them.
    OPEN_STORE_COUNT.decrementAndGet();
  }
}
