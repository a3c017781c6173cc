package dev.sluice.fuzz;

import dev.sluice.internal.validation.ConstraintViolationException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Generates deterministic mutations of valid inputs. {@code -Dfuzz=100} runs 100 times as many. */
public final class Fuzzer {
  private static final List<String> FRAGMENTS =
      List.of(
          "0",
          "1",
          "9",
          "000",
          "-",
          "+",
          ".",
          ",",
          "_",
          "'",
          " ",
          "\t",
          "\n",
          "/",
          ":",
          ";",
          "e",
          "E99",
          "e-9",
          "k",
          "M",
          "i",
          "B",
          "s",
          "ms",
          "d",
          " per ",
          "\"",
          "[",
          "]",
          "{",
          "}",
          "*",
          "&a",
          "*a",
          "<<: ",
          "!!",
          "? ",
          "~",
          "#",
          "${",
          "${A:-",
          "\\",
          "\0",
          "\u00A0",
          "\u0663",
          "\uFF11",
          "\u0131",
          "\u2028",
          "\uFEFF",
          "\uD83D\uDE00",
          "2147483648",
          "9223372036854775807",
          "-9223372036854775808",
          "99999999999999999999");
  private static final int[] BOUNDARY_BYTES = {0, 1, 2, 0x7F, 0x80, 0xFE, 0xFF};

  private final Random random = new Random(1);

  /**
   * Runs {@code check} on {@code count} mutations of {@code samples}, and reports the first failing
   * input.
   */
  public static void fuzzText(int count, List<String> samples, Consumer<String> check) {
    Fuzzer fuzzer = new Fuzzer();
    fuzzer.runMutations(count, samples, fuzzer::mutate, text -> text, check);
  }

  public static void fuzzBytes(int count, List<byte[]> samples, Consumer<byte[]> check) {
    Fuzzer fuzzer = new Fuzzer();
    fuzzer.runMutations(count, samples, fuzzer::mutate, HexFormat.of()::formatHex, check);
  }

  private <T> void runMutations(
      int count,
      List<T> samples,
      UnaryOperator<T> mutation,
      Function<T, String> formatter,
      Consumer<T> check) {
    for (long remainingCount = (long) count * Integer.getInteger("fuzz", 1);
        remainingCount > 0;
        remainingCount--) {
      T input = samples.get(random.nextInt(samples.size()));
      for (int mutationCount = 1 + random.nextInt(3); mutationCount > 0; mutationCount--) {
        input = mutation.apply(input);
      }
      try {
        check.accept(input);
      } catch (RuntimeException | Error e) {
        throw new AssertionError("<" + formatter.apply(input) + "> gave " + e, e);
      }
    }
  }

  private String mutate(String text) {
    int from = random.nextInt(text.length() + 1);
    int to = Math.min(text.length(), from + random.nextInt(4));
    String replacement =
        switch (random.nextInt(4)) {
          case 0 -> "";
          case 1 -> text.substring(from, to).repeat(2 + random.nextInt(6));
          default -> FRAGMENTS.get(random.nextInt(FRAGMENTS.size()));
        };
    return text.substring(0, from) + replacement + text.substring(to);
  }

  private byte[] mutate(byte[] bytes) {
    int from = random.nextInt(bytes.length + 1);
    int to =
        random.nextInt(10) == 0 ? bytes.length : Math.min(bytes.length, from + random.nextInt(2));
    byte[] replacement = new byte[random.nextBoolean() ? to - from : random.nextInt(6)];
    Arrays.fill(
        replacement,
        (byte)
            (random.nextBoolean()
                ? BOUNDARY_BYTES[random.nextInt(BOUNDARY_BYTES.length)]
                : random.nextInt()));
    return ByteBuffer.allocate(bytes.length - (to - from) + replacement.length)
        .put(bytes, 0, from)
        .put(replacement)
        .put(bytes, to, bytes.length - to)
        .array();
  }

  /**
   * Returns the result of {@code parser}, or empty if it throws {@code rejectionType} with a
   * message. Rethrows any other exception.
   */
  public static <T> Optional<T> tryParse(
      Class<? extends RuntimeException> rejectionType, Supplier<T> parser) {
    try {
      return Optional.of(parser.get());
    } catch (RuntimeException e) {
      // Other subclasses, such as NumberFormatException, indicate a missing check in the parser.
      boolean isRejection =
          e.getClass() == rejectionType
              || (e instanceof ConstraintViolationException && rejectionType.isInstance(e));
      if (!isRejection || e.getMessage() == null) {
        throw e;
      }
      return Optional.empty();
    }
  }
}
