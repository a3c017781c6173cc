/**
 * The engine's stored bytes: store keys, value encodings, queue segments and the partition
 * metadata.
 */
@NullMarked
package dev.sluice.internal.engine.storage;

import org.jspecify.annotations.NullMarked;
