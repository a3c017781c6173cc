/** Reads one field of a Protobuf payload without decoding the other fields. */
@NullMarked
package dev.sluice.app.schema.protobuf;

import org.jspecify.annotations.NullMarked;
