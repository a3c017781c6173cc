package dev.sluice.app.cli;

import static java.util.Objects.requireNonNull;

import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "completion",
    description = "Print the completion script for bash and zsh. Use: source <(sluice completion)")
final class CompletionCommand implements Runnable {
  @Spec private @Nullable CommandSpec spec;

  @Override
  public void run() {
    CommandSpec rootCommand = requireNonNull(spec).root();
    PrintWriter out = spec.commandLine().getOut();
    out.print(AutoComplete.bash(rootCommand.name(), rootCommand.commandLine()));
    out.flush();
  }
}
