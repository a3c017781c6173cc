package dev.sluice.app.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.app.controlplane.RequestRejectedException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Parses the untrusted body or query of a request into an {@link ApiRequest}. It rejects ambiguous
 * input, such as a duplicate field, trailing tokens or malformed UTF-8.
 */
public final class ArgumentParser {
  /**
   * The maximum number of JSON tokens in a body, which bounds the heap use of the parsed tree. A
   * body of up to 64 KiB cannot exceed it, and a larger valid body has few tokens, because its
   * policies are one string.
   */
  private static final int MAX_TOKEN_COUNT = 64 << 10;

  private static final int MAX_NAME_LENGTH = 256;
  private static final int MAX_DEPTH = 8;
  private static final byte[] BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);

  private static final ObjectMapper STRICT_MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                  // Jackson's shared symbol table would retain the field names of past requests.
                  .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxTokenCount(MAX_TOKEN_COUNT)
                          .maxNameLength(MAX_NAME_LENGTH)
                          .maxNestingDepth(MAX_DEPTH)
                          .build())
                  .build())
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private ArgumentParser() {}

  public static ApiRequest<?> parseBody(ApiOperation operation, byte[] body) {
    return ArgumentBinder.bindArguments(operation, parseJson(body));
  }

  private static JsonNode parseJson(byte[] body) {
    int offset =
        Arrays.mismatch(body, BYTE_ORDER_MARK) == BYTE_ORDER_MARK.length
            ? BYTE_ORDER_MARK.length
            : 0;
    // An explicit decoder reports malformed UTF-8, which would otherwise become U+FFFD.
    try (Reader reader =
        new InputStreamReader(
            new ByteArrayInputStream(body, offset, body.length - offset), UTF_8.newDecoder())) {
      return STRICT_MAPPER.readTree(reader);
    } catch (JsonProcessingException e) {
      throw RequestRejectedException.invalid(
          "the body is not JSON: " + e.getOriginalMessage().lines().findFirst().orElse(""));
    } catch (IOException _) {
      throw RequestRejectedException.invalid(
          "the body is not UTF-8. Write any other byte of a name as \\xNN");
    }
  }

  public static ApiRequest<?> parseQuery(
      ApiOperation operation, Map<String, List<String>> parameters) {
    ObjectNode arguments = STRICT_MAPPER.createObjectNode();
    parameters.forEach((name, values) -> {
      if (values.size() != 1) {
        throw RequestRejectedException.invalid(
            "\"%s\" has %d values in the query. Give it one"
                .formatted(ArgumentValidator.sanitizeText(name), values.size()));
      }
      arguments.put(name, values.getFirst());
    });
    return ArgumentBinder.bindArguments(operation, arguments);
  }
}
