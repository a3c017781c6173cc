package dev.sluice.it.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.requests.ProduceResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.TxnOffsetCommitRequest;
import org.apache.kafka.common.utils.Utils;

/**
 * Creates hanging transactions on a test's own broker, with writes that bypass the coordinator. The
 * broker needs {@code transaction.partition.verification.enable=false}.
 *
 * @param port the broker's plaintext port on loopback
 */
record HangingTransactionWriter(int port) {
  /** The last versions that do not add the partition to the transaction implicitly. */
  private static final short PRODUCE_VERSION = 11;

  private static final short OFFSET_COMMIT_VERSION = 4;

  /** The identity under which a transaction is written. */
  record ProducerIdentity(String transactionalId, long producerId, short epoch) {}

  /** Writes the producer's first record of its epoch to {@code partition}. Returns its offset. */
  long writeRecord(ProducerIdentity producer, TopicPartition partition, SimpleRecord record)
      throws IOException {
    ProduceRequestData data =
        new ProduceRequestData()
            .setTransactionalId(producer.transactionalId())
            .setAcks((short) -1)
            .setTimeoutMs(30_000);
    MemoryRecords records =
        MemoryRecords.withTransactionalRecords(
            Compression.NONE, producer.producerId(), producer.epoch(), 0, record);
    data.topicData()
        .add(
            new ProduceRequestData.TopicProduceData()
                .setName(partition.topic())
                .setPartitionData(
                    List.of(
                        new ProduceRequestData.PartitionProduceData()
                            .setIndex(partition.partition())
                            .setRecords(records))));
    var response = (ProduceResponse) sendRequest(new ProduceRequest(data, PRODUCE_VERSION));
    return response
        .data()
        .responses()
        .iterator()
        .next()
        .partitionResponses()
        .getFirst()
        .baseOffset();
  }

  /** Leaves a pending commit of {@code offset} for the group. */
  void writeOffset(ProducerIdentity producer, String groupId, TopicPartition partition, long offset)
      throws IOException {
    var offsetCommit =
        new TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition()
            .setPartitionIndex(partition.partition())
            .setCommittedOffset(offset);
    TxnOffsetCommitRequestData data =
        new TxnOffsetCommitRequestData()
            .setTransactionalId(producer.transactionalId())
            .setProducerId(producer.producerId())
            .setProducerEpoch(producer.epoch())
            .setGroupId(groupId)
            .setTopics(
                List.of(
                    new TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic()
                        .setName(partition.topic())
                        .setPartitions(List.of(offsetCommit))));
    sendRequest(new TxnOffsetCommitRequest(data, OFFSET_COMMIT_VERSION));
  }

  private AbstractResponse sendRequest(AbstractRequest request) throws IOException {
    RequestHeader header = new RequestHeader(request.apiKey(), request.version(), "test", 1);
    byte[] serialized = Utils.toArray(request.serializeWithHeader(header));
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.setSoTimeout(60_000);
      DataOutputStream output = new DataOutputStream(socket.getOutputStream());
      output.writeInt(serialized.length);
      output.write(serialized);
      DataInputStream input = new DataInputStream(socket.getInputStream());
      AbstractResponse response =
          AbstractResponse.parseResponse(
              ByteBuffer.wrap(input.readNBytes(input.readInt())), header);
      assertThat(response.errorCounts()).containsOnlyKeys(Errors.NONE);
      return response;
    }
  }
}
