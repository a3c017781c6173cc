package dev.sluice.app.config;

import static java.util.stream.Collectors.joining;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The names of the input, output, retry and dead-letter topics of one deployment.
 *
 * @param output a template in which {@code {input}} is replaced by the name of each input
 */
public record TopicNames(List<String> inputs, String output, String retry, String deadLetter) {
  /** Appended to the deployment name to form the name of the deployment topic. */
  public static final String DEPLOYMENT_TOPIC_SUFFIX = "-limiter-deployment";

  public static final String INPUT_PLACEHOLDER = "{input}";

  public TopicNames {
    inputs = List.copyOf(inputs);
  }

  /** Returns the deployment name to use if {@code name} is not set. */
  public static String getDefaultDeploymentName(String input) {
    return input + "-sluice";
  }

  /** Returns the topic names of a configuration that sets only its inputs. */
  public static TopicNames createDefaults(List<String> inputs, String deploymentName) {
    String prefix = getSharedTopicPrefix(inputs, deploymentName);
    return new TopicNames(
        inputs, INPUT_PLACEHOLDER + "-allowed", prefix + "-retry", prefix + "-dlt");
  }

  /** Returns the prefix of the default retry and dead-letter topics, which all inputs share. */
  public static String getSharedTopicPrefix(List<String> inputs, String deploymentName) {
    return inputs.size() == 1 ? inputs.getFirst() : deploymentName;
  }

  public List<String> getDistinctOutputs() {
    return inputs.stream().map(this::resolveOutput).distinct().toList();
  }

  /** Returns the output topic of each input topic, in the order of {@link #inputs}. */
  public Map<String, String> getOutputsByInput() {
    Map<String, String> outputs = new LinkedHashMap<>();
    inputs.forEach(input -> outputs.put(input, resolveOutput(input)));
    return outputs;
  }

  public String resolveOutput(String input) {
    return output.replace(INPUT_PLACEHOLDER, input);
  }

  @Override
  public String toString() {
    return getOutputsByInput().entrySet().stream()
        .map(route -> route.getKey() + " -> " + route.getValue())
        .collect(joining(", ", "", " (retry: " + retry + ", dead-letter: " + deadLetter + ")"));
  }
}
