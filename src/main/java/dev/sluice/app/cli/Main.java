package dev.sluice.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.runtime.SignalHandlers;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.PrintWriter;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.KafkaException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ScopeType;

/**
 * The entry point of the {@code sluice} command. The exit code is 2 for invalid arguments, an
 * invalid configuration or a rejected request, and 1 for a fatal error.
 */
@Command(
    name = "sluice",
    description =
        "A per-tenant rate limiter for Kafka: exactly once, in order, no tenant blocking another.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    sortOptions = false,
    usageHelpWidth = 100,
    versionProvider = Main.VersionProvider.class)
public final class Main {
  private static final int EXIT_FATAL = 1;
  private static final int EXIT_INVALID_INPUT = 2;

  private static final List<Class<?>> SUBCOMMANDS =
      List.of(
          DemoCommand.class,
          RunCommand.class,
          CheckCommand.class,
          SimulateCommand.class,
          PoliciesCommand.class,
          TenantsCommand.class,
          RedriveCommand.class,
          DrainCommand.class,
          TopicsCommand.class,
          CompletionCommand.class,
          AotCacheCommand.class);

  private Main() {}

  public static void main(String[] args) {
    int exitCode = executeCommand(args);
    stopHttpSelectors();
    System.exit(exitCode);
  }

  /**
   * Interrupts the selector thread of each {@code HttpClient}, which ends it. An exiting JVM waits
   * 300 ms for any thread that is blocked in native code.
   */
  private static void stopHttpSelectors() {
    Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().matches("HttpClient-\\d+-SelectorManager"))
        .forEach(Thread::interrupt);
  }

  /** Executes a command in this JVM, and returns its exit code. */
  public static int executeCommand(String... args) {
    // Otherwise picocli opens every jar of the class path in search of Groovy.
    System.setProperty("picocli.disable.closures", "true");
    return createCommandLine(selectSubcommands(args)).execute(args);
  }

  /**
   * Returns the subcommands that {@code args} needs, because picocli inspects each one by
   * reflection. Help, completion and the suggestions for a misspelled command need all of them.
   */
  private static List<Class<?>> selectSubcommands(String[] args) {
    if (List.of(args).equals(List.of("--version"))) {
      return List.of();
    }
    for (Class<?> subcommand : SUBCOMMANDS) {
      if (args.length > 0
          && subcommand != CompletionCommand.class
          && requireNonNull(subcommand.getAnnotation(Command.class)).name().equals(args[0])) {
        return List.of(subcommand);
      }
    }
    return SUBCOMMANDS;
  }

  static CommandLine createCommandLine() {
    return createCommandLine(SUBCOMMANDS);
  }

  private static CommandLine createCommandLine(List<Class<?>> subcommands) {
    CommandLine rootCommand = new CommandLine(new Main());
    subcommands.forEach(rootCommand::addSubcommand);
    rootCommand
        .getSubcommands()
        .forEach((name, subcommand) ->
            SettingFlag.addOptions(subcommand.getCommandSpec(), getSettingFlags(name)));
    // A tenant name may start with @, so picocli must not treat it as an argument file.
    return rootCommand
        .setExpandAtFiles(false)
        .setOut(new PrintWriter(System.out, true, UTF_8))
        .setErr(new PrintWriter(System.err, true, UTF_8))
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler(Main::reportUsageError)
        .setExecutionExceptionHandler(Main::reportFailure);
  }

  private static Set<SettingFlag> getSettingFlags(String commandName) {
    return switch (commandName) {
      case "run" -> EnumSet.allOf(SettingFlag.class);
      case "simulate" -> SimulateCommand.SETTING_FLAGS;
      case "drain" -> DrainCommand.SETTING_FLAGS;
      case "topics" -> TopicsCommand.SETTING_FLAGS;
      default -> Set.of();
    };
  }

  private static int reportUsageError(CommandLine.ParameterException error, String[] args) {
    CommandLine command = error.getCommandLine();
    if (error.getCause() instanceof CommandLine.TypeConversionException cause
        && error.getArgSpec() instanceof OptionSpec option) {
      // Prints "--flag: cause", the format that the configuration loader uses for invalid flags.
      command.getErr().println(option.longestName() + ": " + cause.getMessage());
      return EXIT_INVALID_INPUT;
    }
    command.getErr().println(describeUsageErrorWithoutValues(error));
    if (!CommandLine.UnmatchedArgumentException.printSuggestions(error, command.getErr())) {
      command.getErr().println("See: " + command.getCommandSpec().qualifiedName() + " --help");
    }
    return EXIT_INVALID_INPUT;
  }

  /** Describes a usage error by flag name only, because a flag's value may be a secret. */
  private static String describeUsageErrorWithoutValues(CommandLine.ParameterException error) {
    if (error instanceof CommandLine.UnmatchedArgumentException unmatched) {
      String firstUnmatched = unmatched.getUnmatched().getFirst();
      if (firstUnmatched.matches("(?i).*\\.ya?ml")) {
        return "Unknown argument: "
            + firstUnmatched
            + ". Did you mean: sluice run --config "
            + firstUnmatched;
      }
      boolean isName = firstUnmatched.startsWith("-") || error.getCommandLine().getParent() == null;
      return isName
          ? "Unknown argument: " + firstUnmatched.split("=", 2)[0]
          : "Unexpected positional argument. Check the shell quoting";
    }
    if (error.getArgSpec() instanceof OptionSpec option && option.type() == Map.class) {
      return option.longestName() + " takes " + option.paramLabel();
    }
    return Objects.toString(error.getMessage(), "");
  }

  private static int reportFailure(
      Exception failure, CommandLine command, CommandLine.ParseResult parseResult)
      throws Exception {
    if (failure instanceof ConfigurationException) {
      command.getErr().println(failure.getMessage());
      return EXIT_INVALID_INPUT;
    }
    if (failure instanceof RequestRejectedException rejection) {
      String.valueOf(rejection.getMessage())
          .lines()
          .map(ControlCharacterFilter::sanitizeLine)
          .forEach(command.getErr()::println);
      return rejection.getKind() == RequestRejectedException.Kind.UNAVAILABLE
          ? EXIT_FATAL
          : EXIT_INVALID_INPUT;
    }
    if (failure instanceof SluiceFatalException || failure instanceof KafkaException) {
      command.getErr().println("Sluice stopped: " + failure.getMessage());
      return EXIT_FATAL;
    }
    throw failure;
  }

  /**
   * Returns a future that completes on SIGTERM or SIGINT. A second signal halts the JVM
   * immediately.
   */
  static CompletableFuture<Void> installStopHandler() {
    CompletableFuture<Void> stop = new CompletableFuture<>();
    SignalHandlers.registerStopHandler(() -> {
      if (!stop.complete(null)) {
        Runtime.getRuntime().halt(EXIT_FATAL);
      }
    });
    return stop;
  }

  /** The launcher implements this command. It is declared here for help and completion. */
  @Command(
      name = "aot-cache",
      description = "Create the JVM's ahead-of-time cache, which shortens every later start.")
  static final class AotCacheCommand implements Runnable {
    @Override
    public void run() {
      throw new ConfigurationException("aot-cache needs the launcher. Run: sluice aot-cache");
    }
  }

  static final class VersionProvider implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"sluice " + Main.class.getPackage().getImplementationVersion()};
    }
  }
}
