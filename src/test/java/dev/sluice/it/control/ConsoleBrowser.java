package dev.sluice.it.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ExternalPrograms;
import dev.sluice.it.support.Waits;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;

/**
 * Drives the console in headless Chromium. Screenshots are written to {@code target/screenshots}.
 */
final class ConsoleBrowser implements AutoCloseable {
  final ChromeDriver driver;

  ConsoleBrowser() {
    ChromeOptions options =
        new ChromeOptions()
            .setBinary(ExternalPrograms.findExecutable("chromium"))
            .addArguments(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--disable-dev-shm-usage");
    // Chromium does not start as root with its sandbox.
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    options.setCapability("goog:loggingPrefs", Map.of("browser", "ALL"));
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(new File(ExternalPrograms.findExecutable("chromedriver")))
                .build(),
            options);
    resizeViewport(1280, 1000);
  }

  void resizeViewport(int width, int height) {
    driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
  }

  String getPageText() {
    return (String) driver.executeScript("return document.body.innerText");
  }

  void awaitText(String text) {
    Waits.waitUntil("\"" + text + "\" on the page", () -> getPageText().contains(text));
  }

  /** Clicks the link or button that starts with the label, in the dialog if one is open. */
  void clickControl(String label) {
    String scope = driver.findElements(By.cssSelector("dialog[open]")).isEmpty() ? "" : "//dialog";
    By locator =
        By.xpath(
            scope
                + "//*[self::a or self::button][not(@disabled)][starts-with(normalize-space(), '"
                + label
                + "')]");
    Waits.waitUntil(label, () -> !driver.findElements(locator).isEmpty());
    driver.findElement(locator).click();
  }

  void typeInto(String selector, CharSequence... keys) {
    WebElement field = driver.findElement(By.cssSelector(selector));
    field.sendKeys(Keys.chord(Keys.CONTROL, "a"));
    field.sendKeys(keys);
  }

  /** Saves a screenshot, and asserts that the page is no wider than the viewport. */
  void takeScreenshot(String name) throws IOException {
    Files.write(
        Files.createDirectories(Path.of("target/screenshots")).resolve(name + ".png"),
        driver.getScreenshotAs(OutputType.BYTES));
    assertThat(driver.executeScript("return document.documentElement.scrollWidth <= innerWidth"))
        .as(name + " fits the viewport width")
        .isEqualTo(true);
  }

  /** Returns the browser's console messages, except those about failed HTTP requests. */
  List<String> getConsoleErrors() {
    return driver.manage().logs().get("browser").getAll().stream()
        .map(LogEntry::getMessage)
        .filter(message -> !message.contains("Failed to load resource"))
        .toList();
  }

  @Override
  public void close() {
    driver.quit();
  }
}
