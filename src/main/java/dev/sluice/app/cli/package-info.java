/**
 * The {@code sluice} command line: subcommands, options and exit codes. The entry point is {@link
 * dev.sluice.app.cli.Main}.
 */
@NullMarked
package dev.sluice.app.cli;

import org.jspecify.annotations.NullMarked;
