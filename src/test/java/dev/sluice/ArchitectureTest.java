package dev.sluice;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

/** Enforces the layering and the size of the main packages. */
class ArchitectureTest {
  private static final int MAX_TYPES_PER_PACKAGE = 20;

  private static final JavaClasses MAIN_CLASSES =
      new ClassFileImporter()
          .importUrl(Sluice.class.getProtectionDomain().getCodeSource().getLocation());

  /** The packages that depend only on the JDK. Each may use only those before it. */
  private static final List<String> CORE_PACKAGES =
      parsePackages(
          """
          internal.meter internal.text internal.validation
          event limit policy report internal.event
          internal.cap.protocol internal.cap.coordinator internal.cap.client
          internal.engine.spi internal.engine.stats internal.engine.storage internal.engine.metering
          internal.engine.state internal.engine.cap internal.engine.hold internal.engine.query
          internal.engine.paging internal.engine
          """);

  /** The rest of the library, in the same order. A dot is the root package. */
  private static final List<String> STREAMS_PACKAGES =
      parsePackages(
          """
          internal.log internal.streams.spec streams internal.streams.record
          internal.streams.config internal.streams.extract internal.streams.store
          internal.streams.output internal.streams .
          """);

  /** The app, in the same order. */
  private static final List<String> APP_PACKAGES =
      parsePackages(
          """
          app.concurrent app.httpclient
          app.schema app.schema.avro app.schema.protobuf app.schema.registry app.extract
          app.config app.config.yaml app.config.parse
          app.error app.tempfiles app.kafka app.kafka.transaction
          app.simulate.trace app.simulate.source app.simulate.stats app.simulate.replay
          app.simulate.suggest
          app.downstream app.controlplane app.deadletter
          app.deployment app.provision app.fencing app.loss app.offsets app.retrytopic app.drain
          app.startup app.runtime.client app.runtime.monitor app.runtime
          app.api app.metrics app.http app.embedded app.demo
          app.cli.format app.simulate.report app.cli app.training
          """);

  private static final List<String> ALL_PACKAGES =
      Stream.of(CORE_PACKAGES, STREAMS_PACKAGES, APP_PACKAGES).flatMap(List::stream).toList();

  private static List<String> parsePackages(String relativeNames) {
    return Stream.of(relativeNames.strip().split("\\s+"))
        .map(name -> name.equals(".") ? "dev.sluice" : "dev.sluice." + name)
        .toList();
  }

  @Test
  void everyPackageIsListedAndNullMarked() {
    assertThat(MAIN_CLASSES.stream().map(JavaClass::getPackageName).distinct())
        .containsExactlyInAnyOrderElementsOf(ALL_PACKAGES)
        .allMatch(name -> MAIN_CLASSES.getPackage(name).isAnnotatedWith(NullMarked.class));
  }

  @Test
  void packagesDependOnlyOnEarlierPackages() {
    // EventFunction is in the root package for users, and the internals call it.
    assertThat(
            MAIN_CLASSES.stream()
                .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                .filter(use -> !use.getTargetClass().isEquivalentTo(EventFunction.class))
                .filter(use -> getLayer(use.getTargetClass()) > getLayer(use.getOriginClass()))
                .map(Dependency::getDescription))
        .isEmpty();
  }

  /** Returns -1 for a type outside Sluice. */
  private static int getLayer(JavaClass type) {
    return ALL_PACKAGES.indexOf(type.getPackageName());
  }

  @Test
  void packagesHaveAtMostTwentyTypes() {
    Map<String, Long> typeCounts =
        MAIN_CLASSES.stream()
            .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
            .collect(groupingBy(JavaClass::getPackageName, counting()));

    assertThat(typeCounts)
        .isNotEmpty()
        .allSatisfy(
            (name, count) -> assertThat(count).as(name).isLessThanOrEqualTo(MAX_TYPES_PER_PACKAGE));
  }

  @Test
  void coreDependsOnlyOnTheJdk() {
    classes()
        .that()
        .resideInAnyPackage(CORE_PACKAGES.toArray(String[]::new))
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage("dev.sluice.*..", "java..", "org.jspecify..")
        .check(MAIN_CLASSES);
  }

  @Test
  void libraryOpensNoClientAndUsesNoAppDependency() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.sluice.app..")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "java\\.lang\\.Thread|.*\\.(Admin|KafkaProducer|KafkaConsumer|Executors)"
                + "|org\\.apache\\.kafka\\.streams\\..*internals.*")
        .orShould()
        .dependOnClassesThat()
        .resideOutsideOfPackages(
            "dev.sluice..",
            "java..",
            "javax..",
            "org.apache.kafka..",
            "org.rocksdb..",
            "org.slf4j..",
            "org.jspecify..",
            "com.sun.management..",
            "")
        .check(MAIN_CLASSES);
  }

  /** The simulator hosts the engine itself. A drain and a redrive parse the limiter's records. */
  @Test
  void appRunsTheLimiterThroughThePublicApi() {
    noClasses()
        .that()
        .resideInAPackage("dev.sluice.app..")
        .and()
        .resideOutsideOfPackages("..app.simulate..", "..app.drain", "..app.deadletter")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..internal.engine..", "..internal.streams..", "..internal.cap..")
        .check(MAIN_CLASSES);
  }
}
