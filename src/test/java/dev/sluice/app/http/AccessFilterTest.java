package dev.sluice.app.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.BearerToken;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AccessFilterTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # loopback | token | Host | Origin | Sec-Fetch-Site | Authorization | status
          true  |   | localhost:8080        |                       |             |          | 200
          true  |   | [::1]:8080            | http://[::1]:8080     | same-origin |          | 200
          true  |   | rebound.example:8080  |                       |             |          | 403
          true  |   | 127.0.0.1.example     |                       |             |          | 403
          true  |   |                       |                       |             |          | 403
          true  |   | localhost:8080        | http://localhost:3000 |             |          | 403
          true  |   | localhost:8080        | null                  |             |          | 403
          true  |   | localhost:8080        |                       | cross-site  |          | 403
          true  |   | localhost:8080        |                       | same-site   |          | 403
          false |   | localhost:8080        |                       |             |          | 403
          true  | t | localhost:8080        |                       |             |          | 401
          false | t | sluice.example        |                       |             | Bearer x | 401
          false | t | sluice.example        |                       |             | Bearer   | 401
          false | t | sluice.example        | https://sluice.example |            | bearer t | 200
          false | t | sluice.example        | https://other.example |             | Bearer t | 403
          """)
  void checksHostOriginAndToken(
      boolean isBoundToLoopback,
      String token,
      String host,
      String origin,
      String fetchSite,
      String authorization,
      int expectedStatus) {
    Map<String, String> headers = new HashMap<>();
    headers.put("Host", host);
    headers.put("Origin", origin);
    headers.put("Sec-Fetch-Site", fetchSite);
    headers.put("Authorization", authorization);
    AccessFilter accessFilter =
        new AccessFilter(
            isBoundToLoopback,
            BearerToken.from(token == null ? Map.of() : Map.of(BearerToken.VARIABLE, token)));
    assertThat(accessFilter.checkAccess(headers::get, false).map(HttpReply::status).orElse(200))
        .isEqualTo(expectedStatus);
  }
}
