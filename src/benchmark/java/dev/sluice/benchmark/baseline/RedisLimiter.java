package dev.sluice.benchmark.baseline;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Response;

/**
 * A baseline with a token bucket in a Redis Lua script. It makes one script call per event,
 * pipelined into one round trip per poll.
 */
final class RedisLimiter implements TransactionalConsumerLoop.BatchLimiter {

  private final Jedis redis;
  private final byte[] scriptHash;

  RedisLimiter(JobConfig job) {
    redis = new Jedis("127.0.0.1", job.redisPort());
    String script =
        """
        local now, per_ms, burst = tonumber(ARGV[1]), %s, %d
        local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
        local tokens = burst
        if bucket[1] then
          tokens = math.min(burst, bucket[1] + math.max(0, now - bucket[2]) * per_ms)
        end
        if tokens < 1 then return 0 end
        redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', ARGV[1])
        return 1
        """
            .formatted(job.getTokensPerMs(), job.burst());
    scriptHash = redis.scriptLoad(script.getBytes(UTF_8));
  }

  @Override
  public boolean[] tryConsume(List<ConsumerRecord<byte[], byte[]>> events) {
    byte[] nowMs = Long.toString(System.currentTimeMillis()).getBytes(UTF_8);
    List<Response<Object>> replies = new ArrayList<>(events.size());
    try (Pipeline pipeline = redis.pipelined()) {
      events.forEach(event -> replies.add(pipeline.evalsha(scriptHash, 1, event.key(), nowMs)));
    }
    boolean[] allowed = new boolean[events.size()];
    for (int i = 0; i < allowed.length; i++) {
      allowed[i] = (Long) replies.get(i).get() == 1;
    }
    return allowed;
  }
}
