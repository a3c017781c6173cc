/**
 * The schema registry wire format, and the types that the Avro and Protobuf field readers share.
 */
@NullMarked
package dev.sluice.app.schema;

import org.jspecify.annotations.NullMarked;
