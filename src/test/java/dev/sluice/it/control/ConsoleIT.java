package dev.sluice.it.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

/** Drives the web console in a real browser against a running instance. */
@IntegrationTest
class ConsoleIT {
  private static final String HTML_INJECTION = "<img src=x onerror=alert(1)>";
  private static final String TOKEN = "0123456789abcdef";

  @TempDir Path directory;

  @Test
  void showsFloodAndAppliesControlsAndPolicyEdits() throws IOException {
    try (ConsoleBrowser browser = new ConsoleBrowser();
        TestDeployment deployment =
            new TestDeployment(directory, "seen", TestDeployment.formatDefaultPolicy("10/s"))) {
      ChildProcess instance =
          deployment
              .startInstance("a", "127.0.0.1:0", Map.of("SLUICE_HTTP_TOKEN", TOKEN))
              .awaitReady();
      HttpTestClient http =
          HttpTestClient.of(instance).withHeader("Authorization", "Bearer " + TOKEN);
      browser.driver.get(instance.getUrl());
      logIn(browser);
      browser.awaitText("No traffic");
      browser.takeScreenshot("empty");

      try (TrafficDriver traffic = TrafficDriver.forInput("seen")) {
        IntStream.range(0, 5000)
            .forEach(i -> traffic.sendEvent(i % 5 == 0 ? HTML_INJECTION : "flood", 0));
        traffic.sendEvent("long-".repeat(200), 0);
        browser.awaitText(HTML_INJECTION);
        Waits.waitUntil(
            "a chart",
            () -> !browser.driver.findElements(By.cssSelector(".waiting .line")).isEmpty());
        browser.takeScreenshot("overview");
        browser.resizeViewport(380, 1500);
        browser.awaitText("Heaviest");
        browser.takeScreenshot("narrow");
        browser.driver.get(instance.getUrl() + "/#/tenant?name=" + "long-".repeat(200));
        browser.awaitText("Balance");
        browser.takeScreenshot("narrow-tenant");
        browser.resizeViewport(1280, 1000);

        applyTenantControls(browser, http);
        editPolicies(browser, http);
        traffic.pollUntil("every event", () -> traffic.history.releases.size() == 5001);
      }
      assertThat(browser.driver.findElements(By.cssSelector("main img"))).isEmpty();
      assertThat(
              browser.driver.executeScript(
                  "return performance.getEntriesByType('resource').every(r => r.name.startsWith(origin))"))
          .isEqualTo(true);

      browser.clickControl("Overview");
      browser.awaitText("Heaviest tenants");
      instance.close();
      browser.awaitText("This instance is unreachable");
      browser.takeScreenshot("unreachable");
      assertThat(browser.getConsoleErrors()).isEmpty();
    }
  }

  private static void logIn(ConsoleBrowser browser) throws IOException {
    browser.awaitText("requires a token");
    browser.typeInto("input", "wrong", Keys.ENTER);
    browser.awaitText("That token is wrong");
    browser.takeScreenshot("token");
    browser.typeInto("input", TOKEN, Keys.ENTER);
  }

  private static void applyTenantControls(ConsoleBrowser browser, HttpTestClient http)
      throws IOException {
    browser.clickControl("Tenants");
    browser.awaitText("Active tenants");
    browser.typeInto("input", "nobody");
    browser.awaitText("No active tenant matches");
    browser.typeInto("input", "FLO");
    browser.clickControl("flood");
    browser.awaitText("Held by its limit, token-bucket 10/s");
    browser.clickControl("Pause");
    browser.awaitText("Paused since");
    assertThat(http.getTenantReport("flood").requiredAt("/pause/by").asText())
        .isEqualTo("the console at 127.0.0.1");

    browser.clickControl("Override");
    browser.typeInto("[name=rate]", "quick", Keys.ENTER);
    browser.awaitText("is not a rate");
    browser.takeScreenshot("override-error");
    browser.typeInto("[name=rate]", "50/s", Keys.ENTER);
    browser.awaitText("Override until");
    browser.clickControl("Resume");
    browser.awaitText("Held by its limit, token-bucket 50/s");
    browser.takeScreenshot("tenant");
    browser.clickControl("Reset");
    browser.clickControl("Reset");
    browser.awaitText("Its balances are full");
    browser.clickControl("Purge");
    browser.clickControl("Purge");
    browser.awaitText("No backlog");
    browser.clickControl("Redrive");
    browser.clickControl("Redrive");
    browser.awaitText("Redrove ");
    browser.clickControl("End override");
    browser.awaitText("is back under its policy");
  }

  private static void editPolicies(ConsoleBrowser browser, HttpTestClient http) throws IOException {
    browser.clickControl("Policies");
    browser.awaitText("No changes");
    browser.typeInto("textarea", "policies:\n  - name: default\n    limits: [{rat: 5/s}]");
    browser.awaitText("Line 3: \"rat\" is not a setting");
    browser.takeScreenshot("policy-error");
    browser.typeInto("textarea", TestDeployment.formatDefaultPolicy("20/s"));
    browser.awaitText("+      - {rate: 20/s}");
    http.postJson(
        "/api/policies/apply",
        Map.of("yaml", TestDeployment.formatDefaultPolicy("5000/s"), "note", HTML_INJECTION));
    browser.awaitText("Version 2 was published while you edited");
    browser.clickControl("compare it");
    browser.awaitText("-      - {rate: 5000/s}");
    browser.clickControl("Apply");
    browser.clickControl("Apply");
    browser.awaitText("Version 3 is active");
    browser.clickControl("Version 2");
    browser.awaitText("Roll back to this");
    browser.takeScreenshot("policies");
    browser.clickControl("Roll back to this");
    browser.clickControl("Roll back");
    browser.awaitText("Version 4 is active");
    assertThat(http.getJson("/api/policies").required("yaml").asText()).contains("5000/s");
  }
}
