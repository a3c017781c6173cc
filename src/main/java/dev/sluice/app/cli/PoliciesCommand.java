package dev.sluice.app.cli;

import dev.sluice.app.api.ApiRequest;
import dev.sluice.app.cli.format.PolicyVersionFormatter;
import dev.sluice.app.config.InputFiles;
import dev.sluice.app.config.parse.PolicyDocument;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "policies", description = "Show or change the policies of a running deployment.")
final class PoliciesCommand {
  /** The options shared by {@code apply} and {@code rollback}. */
  static final class EditFlags {
    @Option(names = "--dry-run", description = "Validate and show the diff, without publishing.")
    boolean dryRun;

    @Option(
        names = "--if-version",
        paramLabel = "N",
        description = "Fail unless this version is active.")
    @Nullable Long ifVersion;

    @Option(
        names = {"-m", "--note"},
        paramLabel = "TEXT",
        description = "A note to record in the history.")
    @Nullable String note;
  }

  @Command(
      name = "apply",
      description =
          "Publish the policies in a file as the next version. A `version` in the file must be the active version.")
  void applyPolicies(
      @Parameters(
              paramLabel = "FILE",
              description = "A configuration, its policies alone, or - for standard input.")
          Path file,
      @Mixin EditFlags editFlags,
      @Mixin ApiConnection connection)
      throws IOException {
    PolicyDocument document =
        file.toString().equals("-")
            ? PolicyDocument.read("standard input", System.in, System.getenv())
            : InputFiles.readFile(
                file, in -> PolicyDocument.read(file.toString(), in, System.getenv()));
    connection.sendAndPrint(
        new ApiRequest.ApplyPolicies(
            document.toYaml(),
            editFlags.ifVersion,
            editFlags.dryRun,
            editFlags.note,
            ApiConnection.getUserName()),
        PolicyVersionFormatter::formatEditResult);
  }

  @Command(name = "show", description = "Print the policies, as a file to edit and apply.")
  void showPolicies(
      @Parameters(
              paramLabel = "VERSION",
              arity = "0..1",
              description = "Default: the active version.")
          @Nullable Long version,
      @Option(names = "--diff", description = "Show only the diff from the previous version.")
          boolean diff,
      @Mixin ApiConnection connection) {
    connection.sendAndPrint(
        new ApiRequest.GetPolicies(version),
        diff ? PolicyVersionFormatter::formatDiff : PolicyVersionFormatter::formatVersion);
  }

  @Command(name = "history", description = "List the versions, the newest first.")
  void showHistory(@Mixin ApiConnection connection) {
    connection.sendAndPrint(
        new ApiRequest.GetPolicyHistory(), PolicyVersionFormatter::formatHistory);
  }

  @Command(
      name = "rollback",
      description = "Publish an earlier version's policies as the next version.")
  void rollBackPolicies(
      @Parameters(
              paramLabel = "VERSION",
              arity = "0..1",
              description = "Default: the latest version that differs from the active one.")
          @Nullable Long version,
      @Mixin EditFlags editFlags,
      @Mixin ApiConnection connection) {
    connection.sendAndPrint(
        new ApiRequest.RollBackPolicies(
            version,
            editFlags.ifVersion,
            editFlags.dryRun,
            editFlags.note,
            ApiConnection.getUserName()),
        PolicyVersionFormatter::formatEditResult);
  }
}
