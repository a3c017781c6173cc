package dev.sluice.app.http;

import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * One bounded executor for each {@link HttpRequestCategory}. They use platform threads, because a
 * long parse on a virtual thread would block its carrier and with it the other classes.
 */
final class RequestExecutors {
  static final int MAX_QUEUED_REQUESTS = 24;
  private static final long KEEP_ALIVE_SECONDS = 60;

  private final Map<HttpRequestCategory, ThreadPoolExecutor> executors =
      new EnumMap<>(HttpRequestCategory.class);

  /** Returns false, and does not run {@code task}, if the queue of its class is full. */
  synchronized boolean trySubmit(HttpRequestCategory requestClass, Runnable task) {
    try {
      executors.computeIfAbsent(requestClass, RequestExecutors::createExecutor).execute(task);
      return true;
    } catch (RejectedExecutionException _) {
      return false;
    }
  }

  private static ThreadPoolExecutor createExecutor(HttpRequestCategory requestClass) {
    ThreadPoolExecutor executor =
        new ThreadPoolExecutor(
            requestClass.threadCount,
            requestClass.threadCount,
            KEEP_ALIVE_SECONDS,
            TimeUnit.SECONDS,
            new ArrayBlockingQueue<>(MAX_QUEUED_REQUESTS),
            Thread.ofPlatform().daemon().name("http-" + requestClass + "-", 1).factory());
    executor.allowCoreThreadTimeOut(true);
    return executor;
  }

  synchronized void shutDown() {
    executors.values().forEach(ThreadPoolExecutor::shutdownNow);
  }
}
