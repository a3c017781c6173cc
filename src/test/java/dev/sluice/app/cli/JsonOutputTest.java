package dev.sluice.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.app.api.ApiJson;
import dev.sluice.app.provision.ClusterRequirements;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Pins the field names, field order and layout of the JSON that the CLI builds itself. */
class JsonOutputTest {
  @TempDir Path directory;

  private String runSimulate(String csv, String flags) throws IOException {
    Path trace = Files.writeString(directory.resolve("trace.csv"), csv);
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int exitCode =
        Main.createCommandLine()
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(
                Stream.concat(
                        Stream.of("simulate", trace.toString(), "--json", "--tenant-field=client"),
                        Stream.of(flags.split(" ")))
                    .toArray(String[]::new));
    assertThat(exitCode).as(err::toString).isZero();
    return out.toString();
  }

  @Test
  void simulateReportKeepsFieldNamesAndLayout() throws IOException {
    String csv =
        """
        time,client,bytes
        2024-03-17T10:00:00Z,zoë,200
        2024-03-17T10:00:00Z,zoë,200
        2024-03-17T10:00:01Z,,50
        """;
    assertThat(runSimulate(csv, "--rate 1/2s --burst 1 --algorithm token-bucket"))
        .isEqualToNormalizingNewlines(
            """
            {
              "events" : 3,
              "tenants" : 1,
              "firstMs" : 1710669600000,
              "lastMs" : 1710669601000,
              "notes" : [ ],
              "scenarios" : [ {
                "name" : "token-bucket 1/2s",
                "peakInPerSecond" : 2,
                "endMs" : 1710669602000,
                "total" : {
                  "events" : 3,
                  "passed" : 1,
                  "waited" : 1,
                  "refused" : 1,
                  "held" : 0,
                  "retried" : 1,
                  "dropped" : 0,
                  "deadLetters" : {
                    "no-tenant" : 1
                  },
                  "delayMs" : {
                    "p50" : 0,
                    "p90" : 2000,
                    "p99" : 2000,
                    "max" : 2000
                  },
                  "peakDownstreamPerSecond" : 1,
                  "peakBacklog" : 1,
                  "diskBytes" : 250
                },
                "tenants" : [ {
                  "tenant" : "zo\\u00EB",
                  "policy" : "default",
                  "events" : 2,
                  "passed" : 1,
                  "waited" : 1,
                  "refused" : 0,
                  "held" : 0,
                  "retried" : 1,
                  "dropped" : 0,
                  "deadLetters" : { },
                  "delayMs" : {
                    "p50" : 0,
                    "p90" : 2000,
                    "p99" : 2000,
                    "max" : 2000
                  },
                  "peakDownstreamPerSecond" : 1,
                  "peakBacklog" : 1,
                  "diskBytes" : 250
                }, {
                  "tenant" : null,
                  "policy" : null,
                  "events" : 1,
                  "passed" : 0,
                  "waited" : 0,
                  "refused" : 1,
                  "held" : 0,
                  "retried" : 0,
                  "dropped" : 0,
                  "deadLetters" : {
                    "no-tenant" : 1
                  },
                  "delayMs" : {
                    "p50" : 0,
                    "p90" : 0,
                    "p99" : 0,
                    "max" : 0
                  },
                  "peakDownstreamPerSecond" : 0,
                  "peakBacklog" : 0,
                  "diskBytes" : 0
                } ]
              } ]
            }
            """);
  }

  @Test
  void simulateReportIncludesSuggestionAndNullDiskBytes() throws IOException {
    JsonNode report =
        new ObjectMapper()
            .readTree(runSimulate("time,client\n1710669600,a\n", "--suggest --max-delay 1s"));
    assertThat(report.fieldNames())
        .toIterable()
        .containsExactly(
            "events", "tenants", "firstMs", "lastMs", "notes", "suggestion", "scenarios");
    assertThat(report.path("suggestion").textValue()).contains("policies:");
    assertThat(report.path("notes")).singleElement().matches(JsonNode::isTextual);
    assertThat(report.at("/scenarios/0/name").textValue()).isEqualTo("the suggestion");
    assertThat(report.at("/scenarios/0/total/diskBytes").isNull()).isTrue();
    assertThat(report.at("/scenarios/0/tenants/0/diskBytes").isNull()).isTrue();
  }

  @Test
  void topicsReportKeepsFieldNames() {
    ClusterRequirements requirements =
        new ClusterRequirements(
            List.of(
                new ClusterRequirements.Topic(
                    "t", 4, -1, new TreeMap<>(Map.of("retention.ms", "1")))),
            List.of(new ClusterRequirements.Acl("group", "g", true, List.of("Read"))));
    assertThat(new String(ApiJson.toBytes(requirements), UTF_8))
        .isEqualTo(
            """
            {"topics":[{"name":"t","partitions":4,"replicas":-1,"settings":{"retention.ms":"1"}}],\
            "acls":[{"resource":"group","name":"g","prefixed":true,"operations":["Read"]}]}\
            """);
  }
}
