/** Reads one field of an Avro payload without decoding the other fields. */
@NullMarked
package dev.sluice.app.schema.avro;

import org.jspecify.annotations.NullMarked;
