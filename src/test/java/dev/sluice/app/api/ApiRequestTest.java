package dev.sluice.app.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class ApiRequestTest {
  @Test
  void omitsNullArguments() {
    assertThat(
            ApiJson.toBytes(new ApiRequest.OverrideLimit("a", "5/s", null, null, null, "1h", null)))
        .asString(UTF_8)
        .isEqualTo("{\"tenant\":\"a\",\"rate\":\"5/s\",\"for\":\"1h\"}");
    assertThat(ApiJson.toBytes(new ApiRequest.GetPolicyHistory())).asString(UTF_8).isEqualTo("{}");
  }

  @Test
  void bindsATenantReplyWithAnUnknownFieldAndEnumConstant() throws IOException {
    JsonNode json =
        ApiJson.MAPPER.readTree(
            """
            {"name": "a", "partition": 3, "heldBy": "new-cause", "newField": 1,
             "pause": {"by": "ops", "sinceMs": 5}}\
            """);
    TenantView tenant = new ApiRequest.GetTenant("a").parseReply(json);
    assertThat(tenant.report().partition()).isEqualTo(3);
    assertThat(tenant.report().heldBy()).isNull();
    assertThat(tenant.pause().by()).isEqualTo("ops");
  }

  @Test
  void bindsAPoliciesReplyWithItsUnwrappedSummary() {
    ApiReply.PolicyVersionView reply =
        new ApiReply.PolicyVersionView(
            new ApiReply.PolicyVersionSummary(2, 1000, "ops", ""), true, false, "[]", null);
    assertThat(new ApiRequest.GetPolicies(null).parseReply(ApiJson.MAPPER.valueToTree(reply)))
        .isEqualTo(reply);
  }
}
