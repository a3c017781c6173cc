package dev.sluice.app.simulate.replay;

import dev.sluice.app.simulate.trace.TempStorageException;
import dev.sluice.app.tempfiles.NativeLibraries;
import dev.sluice.app.tempfiles.TemporaryDirectory;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteOptions;

/**
 * The heap budget that the stores of one replay worker share, and a temporary RocksDB for the
 * entries that exceed it. The database is opened on first use. Not thread-safe.
 */
final class DiskSpillStore implements AutoCloseable {
  private static final long WRITE_BUFFER_BYTES = 16 << 20;

  /**
   * The open database. {@code shutdownHook} deletes the directory if the JVM is stopped by a
   * signal.
   */
  private record TemporaryDatabase(
      TemporaryDirectory directory, Thread shutdownHook, RocksDB db, WriteOptions noWalOptions) {}

  final long readCacheReserveBytes;
  long availableHeapBytes;
  private int storeCount;
  private @Nullable TemporaryDatabase database;

  DiskSpillStore(long heapBytes) {
    availableHeapBytes = heapBytes;
    readCacheReserveBytes = heapBytes / 2;
  }

  int allocateStoreId() {
    return storeCount++;
  }

  byte @Nullable [] get(int storeId, byte[] key) {
    try {
      return getOrOpenDatabase().db().get(prefixKey(storeId, key));
    } catch (IOException | RocksDBException e) {
      throw new TempStorageException(e);
    }
  }

  /** Writes {@code value} to disk, or deletes the key if {@code value} is null. */
  void put(int storeId, byte[] key, byte @Nullable [] value) {
    try {
      TemporaryDatabase openDatabase = getOrOpenDatabase();
      if (value == null) {
        openDatabase.db().delete(openDatabase.noWalOptions(), prefixKey(storeId, key));
      } else {
        openDatabase.db().put(openDatabase.noWalOptions(), prefixKey(storeId, key), value);
      }
    } catch (IOException | RocksDBException e) {
      throw new TempStorageException(e);
    }
  }

  private static byte[] prefixKey(int storeId, byte[] key) {
    return ByteBuffer.allocate(Integer.BYTES + key.length).putInt(storeId).put(key).array();
  }

  private TemporaryDatabase getOrOpenDatabase() throws IOException, RocksDBException {
    if (database == null) {
      TemporaryDirectory directory =
          TemporaryDirectory.create(TemporaryDirectory.getDefaultParent(), "backlog");
      Thread shutdownHook = new Thread(directory::close);
      Runtime.getRuntime().addShutdownHook(shutdownHook);
      NativeLibraries.loadRocksDb();
      try (Options options = new Options()) {
        options.setCreateIfMissing(true).setAvoidFlushDuringShutdown(true);
        RocksDB db =
            RocksDB.open(
                options.setWriteBufferSize(WRITE_BUFFER_BYTES), directory.getPath().toString());
        database =
            new TemporaryDatabase(
                directory, shutdownHook, db, new WriteOptions().setDisableWAL(true));
      }
    }
    return database;
  }

  @Override
  public void close() {
    if (database != null) {
      database.db().close();
      database.noWalOptions().close();
      Runtime.getRuntime().removeShutdownHook(database.shutdownHook());
      database.directory().close();
    }
  }
}
