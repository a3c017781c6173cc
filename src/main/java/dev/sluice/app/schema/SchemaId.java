package dev.sluice.app.schema;

import java.util.UUID;

/** Identifies a schema in the registry. In the wire format, a version byte precedes the id. */
public sealed interface SchemaId {
  /** The length of a prefix with the version byte and a 4-byte schema id. */
  int NUMERIC_PREFIX_BYTES = 5;

  /** The length of a prefix with the version byte and a 16-byte schema GUID. */
  int GUID_PREFIX_BYTES = 17;

  /** Returns the path of the schema in the registry's REST API. */
  String getApiPath();

  static SchemaId read(PayloadReader input) {
    long version = input.remaining() == 0 ? -1 : input.readBigEndian(1);
    if (version == 0) {
      return new Numeric((int) input.readBigEndian(Integer.BYTES));
    }
    if (version == 1) {
      return new Guid(new UUID(input.readBigEndian(Long.BYTES), input.readBigEndian(Long.BYTES)));
    }
    throw new PayloadDecodeException(
        "the payload has no schema id, so it is not in the schema registry's wire format");
  }

  /** A numeric id. A registry assigns these in ascending order. */
  record Numeric(int number) implements SchemaId {
    @Override
    public String getApiPath() {
      return "/schemas/ids/" + number;
    }

    @Override
    public String toString() {
      return "schema " + number;
    }
  }

  record Guid(UUID value) implements SchemaId {
    @Override
    public String getApiPath() {
      return "/schemas/guids/" + value;
    }

    @Override
    public String toString() {
      return "schema " + value;
    }
  }
}
