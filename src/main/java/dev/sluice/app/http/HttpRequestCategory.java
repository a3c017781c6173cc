package dev.sluice.app.http;

import dev.sluice.app.api.ApiOperation;

/**
 * A category of HTTP requests that share a thread pool and a queue. A saturated category delays no
 * other category.
 */
enum HttpRequestCategory {
  CONTROL("tenant controls", 4),
  READ("reads", 6),
  METRICS("metrics scrapes", 1),
  /**
   * Queries from other instances. They do not share the pool of {@link #READ}, because a read on
   * one instance waits for the reports of the other instances, which could deadlock.
   */
  INSTANCE("instance reports", 4),
  /**
   * Policy requests, which have one thread, because parsing one document can take a quarter of the
   * heap.
   */
  POLICY("policy requests", 1),
  REDRIVE("redrives", 1);

  final String description;
  final int threadCount;

  HttpRequestCategory(String description, int threadCount) {
    this.description = description;
    this.threadCount = threadCount;
  }

  static HttpRequestCategory of(ApiOperation operation) {
    return switch (operation) {
      case POLICIES, HISTORY, APPLY, ROLLBACK -> POLICY;
      case REDRIVE -> REDRIVE;
      case INSTANCE -> INSTANCE;
      default -> operation.isMutating() ? CONTROL : READ;
    };
  }
}
