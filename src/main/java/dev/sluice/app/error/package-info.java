/** Maps exceptions to the single message that an operator sees when the app or a command fails. */
@NullMarked
package dev.sluice.app.error;

import org.jspecify.annotations.NullMarked;
