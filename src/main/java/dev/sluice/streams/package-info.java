/**
 * Connects a limiter to its Kafka Streams process: RocksDB's memory, and the batches that the
 * clients carry. Users name {@link dev.sluice.streams.SharedRocksDbMemory} in {@code
 * rocksdb.config.setter}, so its package must not change.
 */
@NullMarked
package dev.sluice.streams;

import org.jspecify.annotations.NullMarked;
