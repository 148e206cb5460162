#include <gmock/gmock.h>

#include "support/text.h"
#include "tests/llm/asking.h"

namespace hone::test {
namespace {

using End = Completion::End;
using testing::HasSubstr;

TEST(Retry, WaitsAsLongAsTheServerAsks) {
  const ModelServer server({{"{}", 429, {{"retry-after", "1.5"}}},
                            {"{}", 429, {{"retry-after-ms", "1200"}, {"retry-after", "0"}}},
                            {R"({"error":{"details":[{"retryDelay":"2.5s"}]}})", 429},
                            chat("done")});
  EXPECT_EQ(ask(settings_for("openai-chat", server)).answer.text, "done");
  const std::vector<Heard> heard = server.heard();
  EXPECT_GE(heard.at(1).at - heard[0].at, Seconds(1.5));
  EXPECT_GE(heard.at(2).at - heard[1].at, Seconds(1.2));
  EXPECT_GE(heard.at(3).at - heard[2].at, Seconds(2.5));
}

TEST(Retry, OutageThatOutlastsItsLimitEndsTheCalls) {
  const ModelServer server({Response{"down", 503, {{"retry-after", "100"}}}});
  ModelSettings settings = settings_for("openai-chat", server);
  settings.outage = Seconds(50);
  const Completion reply = ask(settings);
  EXPECT_EQ(reply.end, End::rejected);
  EXPECT_THAT(reply.error, HasSubstr("HTTP 503: down"));
}

TEST(Retry, SilentServerIsLeftAndCharged) {
  const ModelServer server({Response{.body = chat("late").body, .silence = Seconds(600)}});
  ModelSettings settings = settings_for("openai-chat", server);
  settings.patience = Seconds(0.2);
  const Completion reply = ask(settings);
  EXPECT_THAT(reply.error, HasSubstr("patience_seconds"));
  EXPECT_GT(reply.answer.usage.output, 0);
}

TEST(Connection, CertificatesComeFromTheFileThatTheEnvironmentNames) {
  const ModelServer server({chat("done")});
  ModelSettings settings = settings_for("openai-chat", server);
  settings.url = replace_all(settings.url, "http:", "https:");
  settings.outage = Seconds(0);
  unsetenv("CURL_CA_BUNDLE");
  setenv("SSL_CERT_FILE", "/no/such/authority.pem", 1);
  const Completion reply = ask(settings);
  unsetenv("SSL_CERT_FILE");
  EXPECT_THAT(reply.error, HasSubstr("/no/such/authority.pem"));
}

}  // namespace
}  // namespace hone::test
