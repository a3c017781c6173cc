package dev.sluice.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.api.ApiReply;
import dev.sluice.app.api.ApiRequest;
import dev.sluice.app.cli.format.DisplayFormat;
import dev.sluice.app.cli.format.TenantFormatter;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.internal.text.ControlCharacterFilter;
import dev.sluice.report.TenantReport;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "tenants",
    description = {
      "Show which tenants are throttled and why, and operate on one tenant.",
      "In a NAME, \\xNN is a hexadecimal byte escape."
    })
final class TenantsCommand {
  @Command(name = "list", description = "List the busiest, waiting, paused and overridden tenants.")
  void listTenants(
      @Option(
              names = "--search",
              paramLabel = "TEXT",
              description = "Only names that contain this.")
          @Nullable String search,
      @Option(
              names = "--sort",
              paramLabel = "BY",
              description = "offered (the default) or waiting.")
          @Nullable String sort,
      @Option(names = "--paused", description = "Only paused tenants.") boolean paused,
      @Option(
              names = "--limit",
              paramLabel = "N",
              description = "The maximum number of tenants, up to 1000. Default: 50.")
          @Nullable Long limit,
      @Mixin ApiConnection connection) {
    try (connection) {
      ApiConnection.ParsedReply<ApiReply.TenantList> reply =
          connection.sendRequest(new ApiRequest.ListTenants(search, sort, paused, limit));
      ApiReply.PartitionCoverage coverage = reply.body().coverage();
      String causes = String.join("; ", coverage.causes());
      if (coverage.missing().size() == coverage.partitions()) {
        throw new RequestRejectedException(
            RequestRejectedException.Kind.UNAVAILABLE, "The deployment did not respond: " + causes);
      }
      connection.printResult(reply.json(), () -> TenantFormatter.formatListing(reply.body()));
      if (!coverage.complete()) {
        String warning =
            "Incomplete: partitions %s of %s did not respond: %s"
                .formatted(coverage.missing(), coverage.partitions(), causes);
        connection.getErrorWriter().println(ControlCharacterFilter.sanitizeLine(warning));
      }
    }
  }

  @Command(
      name = "show",
      description = "Show a tenant's policy, balances and backlog, and its estimated drain time.")
  void showTenant(@Parameters(paramLabel = "NAME") String name, @Mixin ApiConnection connection) {
    connection.sendAndPrint(new ApiRequest.GetTenant(name), TenantFormatter::formatDetails);
  }

  @Command(name = "pause", description = "Hold a tenant's events until it is resumed.")
  void pauseTenant(@Parameters(paramLabel = "NAME") String name, @Mixin ApiConnection connection) {
    submitChange(connection, new ApiRequest.PauseTenant(name, ApiConnection.getUserName()));
  }

  @Command(
      name = "resume",
      description = "End a pause, whether an operator, a dead letter or a send-back began it.")
  void resumeTenants(
      @Parameters(paramLabel = "NAME", arity = "0..1") @Nullable String name,
      @Option(names = "--all", description = "Every paused tenant.") boolean all,
      @Mixin ApiConnection connection) {
    if (all == (name != null)) {
      throw new ConfigurationException("Specify a tenant's NAME, or --all");
    }
    submitChange(connection, new ApiRequest.ResumeTenant(name, all, ApiConnection.getUserName()));
  }

  @Command(
      name = "override",
      description =
          "Override a tenant's rate for a duration. The override replaces the policy's limit with the nearest period.")
  void overrideLimit(
      @Parameters(paramLabel = "NAME") String name,
      @Option(names = "--rate", paramLabel = "RATE", description = "Such as 500/s or 10MiB/s.")
          @Nullable String rate,
      @Option(names = "--for", paramLabel = "TIME", description = "Such as 1h.")
          @Nullable String duration,
      @Option(
              names = "--burst",
              paramLabel = "AMOUNT",
              description = "Default: the rate's amount, or more if events have a cost.")
          @Nullable String burst,
      @Option(
              names = "--algorithm",
              paramLabel = "NAME",
              description = "Default: the replaced limit's.")
          @Nullable String algorithm,
      @Option(
              names = "--cost",
              paramLabel = "SOURCE",
              description = "Default: the replaced limit's.")
          @Nullable String cost,
      @Option(names = "--clear", description = "End the override now.") boolean clear,
      @Mixin ApiConnection connection) {
    String userName = ApiConnection.getUserName();
    if (clear && Stream.of(rate, duration, burst, algorithm, cost).allMatch(Objects::isNull)) {
      submitChange(connection, new ApiRequest.ClearOverride(name, userName));
    } else if (!clear && rate != null && duration != null) {
      submitChange(
          connection,
          new ApiRequest.OverrideLimit(name, rate, burst, algorithm, cost, duration, userName));
    } else {
      throw new ConfigurationException(
          "Specify --rate and --for, as in --rate 500/s --for 1h, or only --clear");
    }
  }

  @Command(
      name = "reset",
      description = "Refill all of a tenant's balances, and cancel its debt. Its backlog stays.")
  void resetBalances(
      @Parameters(paramLabel = "NAME") String name, @Mixin ApiConnection connection) {
    submitChange(connection, new ApiRequest.ResetBalances(name, ApiConnection.getUserName()));
  }

  @Command(name = "purge", description = "Move a tenant's backlog to the dead-letter topic.")
  void purgeBacklog(
      @Parameters(paramLabel = "NAME") String name,
      @Option(
              names = {"-y", "--yes"},
              description = "Skip the confirmation prompt.")
          boolean skipConfirmation,
      @Mixin ApiConnection connection)
      throws IOException {
    try (connection) {
      if (!skipConfirmation) {
        confirmPurge(
            connection.sendRequest(new ApiRequest.GetTenant(name)).body().report(),
            connection.getErrorWriter());
      }
      submitChange(
          connection, new ApiRequest.PurgeBacklog(name, true, ApiConnection.getUserName()));
    }
  }

  private static void confirmPurge(TenantReport tenant, PrintWriter err) throws IOException {
    err.print(
        "Move the %s of tenant \"%s\" to the dead-letter topic? [y/N] "
            .formatted(
                DisplayFormat.formatCount(tenant.waitingEvents(), "waiting event"),
                ControlCharacterFilter.sanitizeLine(tenant.name())));
    err.flush();
    String answer = new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine();
    if (answer == null || !answer.strip().matches("(?i)y|yes")) {
      throw new ConfigurationException(
          answer == null
              ? "\nNothing was purged. To skip the confirmation prompt, pass --yes"
              : "Nothing was purged");
    }
  }

  private static void submitChange(
      ApiConnection connection, ApiRequest<ApiReply.TenantOperationResult> request) {
    connection.sendAndPrint(request, result -> List.of(result.message()));
  }
}
