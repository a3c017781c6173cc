/** Formats policies, tenants, numbers and tables as text for the command line. */
@NullMarked
package dev.sluice.app.cli.format;

import org.jspecify.annotations.NullMarked;
