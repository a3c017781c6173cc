package dev.sluice.app.api;

import static dev.sluice.app.api.ArgumentValidator.sanitizeText;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.deadletter.RedriveService;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Binds a request's arguments to its {@link ApiRequest} record. An argument that is unknown, null,
 * missing or of the wrong type is rejected by name. Ignoring such an argument could turn a dry run
 * into a real run, or apply an operation to every tenant.
 */
final class ArgumentBinder {
  /**
   * The maximum length of an argument. It bounds the settings that an override stores, and the
   * values that an error message quotes.
   */
  private static final int MAX_VALUE_LENGTH = 256;

  /**
   * The arguments that may exceed {@link #MAX_VALUE_LENGTH}. Their operations truncate or bound
   * them.
   */
  private static final Set<String> LONG_ARGUMENTS =
      Set.of("tenant", "search", "yaml", "note", "by");

  /**
   * The mapper for request arguments. Every value in a query string is text, so it also accepts
   * integers and booleans as strings.
   */
  private static final ObjectMapper REQUEST_MAPPER =
      JsonMapper.builder()
          .disable(DeserializationFeature.WRAP_EXCEPTIONS)
          .addModule(
              new SimpleModule()
                  .addDeserializer(
                      String.class, new ArgumentDeserializer<>(ArgumentBinder::readString, null))
                  .addDeserializer(
                      Long.class, new ArgumentDeserializer<>(ArgumentBinder::readLong, null))
                  .addDeserializer(
                      boolean.class, new ArgumentDeserializer<>(ArgumentBinder::readBoolean, false))
                  .addDeserializer(
                      RedriveService.PartitionOffsetCursor.class,
                      new ArgumentDeserializer<>(ArgumentBinder::readCursor, null)))
          .build();

  private static final ObjectMapper CURSOR_MAPPER =
      JsonMapper.builder()
          .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
          .disable(MapperFeature.ALLOW_COERCION_OF_SCALARS)
          .build();

  private ArgumentBinder() {}

  /**
   * Binds {@code arguments} to the request type of {@code operation}.
   *
   * @throws RequestRejectedException if an argument is invalid
   */
  static ApiRequest<?> bindArguments(ApiOperation operation, JsonNode arguments) {
    if (!arguments.isObject()) {
      throw RequestRejectedException.invalid("the body must be a JSON object");
    }
    List<BeanPropertyDefinition> parameters = findParameters(operation.getRequestType());
    List<String> names = parameters.stream().map(BeanPropertyDefinition::getName).toList();
    arguments.forEachEntry((name, value) -> {
      if (!names.contains(name)) {
        throw RequestRejectedException.invalid(
            "\"%s\" is not an argument here. Use: %s"
                .formatted(
                    sanitizeText(name), names.isEmpty() ? "none" : String.join(", ", names)));
      }
      if (value.isNull()) {
        throw RequestRejectedException.invalid(name + " is null. Give it a value, or omit it");
      }
    });
    for (BeanPropertyDefinition parameter : parameters) {
      if (parameter.isRequired() && !arguments.has(parameter.getName())) {
        throw RequestRejectedException.invalid(parameter.getName() + " is missing");
      }
    }
    return REQUEST_MAPPER.convertValue(arguments, operation.getRequestType());
  }

  static List<String> listArgumentNames(Class<?> requestType) {
    return findParameters(requestType).stream().map(BeanPropertyDefinition::getName).toList();
  }

  private static List<BeanPropertyDefinition> findParameters(Class<?> requestType) {
    return REQUEST_MAPPER
        .getDeserializationConfig()
        .introspect(REQUEST_MAPPER.constructType(requestType))
        .findProperties();
  }

  private static String readString(String name, JsonNode value) {
    // Rejects a JSON decimal, because parsing would turn the tenant name 1.10 into 1.1.
    if (!value.isTextual() && !value.isIntegralNumber()) {
      throw RequestRejectedException.invalid(name + " takes one string or integer");
    }
    String text = value.asText();
    if (text.length() > MAX_VALUE_LENGTH && !LONG_ARGUMENTS.contains(name)) {
      throw RequestRejectedException.invalid(
          "%s has %d characters, and the maximum is %d"
              .formatted(name, text.length(), MAX_VALUE_LENGTH));
    }
    // UTF-8 encoding would replace an unpaired surrogate with "?", and so name a different tenant.
    if (text.codePoints()
        .anyMatch(codePoint -> Character.getType(codePoint) == Character.SURROGATE)) {
      throw RequestRejectedException.invalid(name + " contains an unpaired surrogate");
    }
    return text;
  }

  private static Long readLong(String name, JsonNode value) {
    String text = readString(name, value);
    // A negative value is left to the operation, whose error message states the valid range.
    if (!text.matches("\\d{1,18}|-[1-9]\\d{0,17}")) {
      throw RequestRejectedException.invalid(name + " takes an integer of at most 18 digits");
    }
    return Long.valueOf(text);
  }

  private static Boolean readBoolean(String name, JsonNode value) {
    return value.isBoolean()
        ? value.booleanValue()
        : ArgumentValidator.parseChoice(name, readString(name, value), List.of(false, true));
  }

  private static RedriveService.PartitionOffsetCursor readCursor(String name, JsonNode value) {
    try {
      if (value.isObject()) {
        return CURSOR_MAPPER.convertValue(value, RedriveService.PartitionOffsetCursor.class);
      }
    } catch (IllegalArgumentException _) {
      // Jackson's message names Java types, so this method throws its own message instead.
    }
    throw RequestRejectedException.invalid(name + " must be given as it was returned");
  }

  /** Passes an argument's name and value to a function, so that an error can name the argument. */
  private static final class ArgumentDeserializer<T> extends JsonDeserializer<T> {
    private final BiFunction<String, JsonNode, T> reader;
    private final @Nullable T defaultValue;

    ArgumentDeserializer(BiFunction<String, JsonNode, T> reader, @Nullable T defaultValue) {
      this.reader = reader;
      this.defaultValue = defaultValue;
    }

    @Override
    public T deserialize(JsonParser parser, DeserializationContext context) throws IOException {
      return reader.apply(parser.currentName(), context.readTree(parser));
    }

    @Override
    public @Nullable Object getAbsentValue(DeserializationContext context) {
      return defaultValue;
    }
  }
}
