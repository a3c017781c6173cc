package dev.sluice.app.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;

/**
 * Formats scalars as UTF-8 text in their usual JSON form, so that a tenant is identical in every
 * format.
 */
public final class ScalarFormatter {
  private ScalarFormatter() {}

  public static byte[] encodeUtf8(String text) {
    return text.getBytes(UTF_8);
  }

  public static byte[] formatBoolean(long bits) {
    return encodeUtf8(Boolean.toString(bits != 0));
  }

  public static byte[] formatInt(int number) {
    return encodeUtf8(Integer.toString(number));
  }

  public static byte[] formatSigned(long number) {
    return encodeUtf8(Long.toString(number));
  }

  public static byte[] formatUnsigned(long number) {
    return encodeUtf8(Long.toUnsignedString(number));
  }

  public static byte[] formatFloat(long bits) {
    float number = Float.intBitsToFloat((int) bits);
    return formatDecimal(Float.toString(number), Float.isFinite(number));
  }

  public static byte[] formatDouble(long bits) {
    double number = Double.longBitsToDouble(bits);
    return formatDecimal(Double.toString(number), Double.isFinite(number));
  }

  /**
   * Formats a decimal without trailing fraction digits if it is an integer. A number with a
   * negative exponent keeps the exponent, which bounds the text's length.
   */
  private static byte[] formatDecimal(String number, boolean isFinite) {
    return encodeUtf8(
        isFinite && !number.contains("E-")
            ? new BigDecimal(number).stripTrailingZeros().toPlainString()
            : number);
  }
}
