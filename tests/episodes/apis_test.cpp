// One whole episode through each API's own tool calling.
#include <fmt/format.h>

#include "tests/fixture/episodes.h"

namespace hone::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

// Each message carries reasoning, which its server wants back unchanged.
Response anthropic_calls(const std::vector<ScriptedCall>& calls) {
  std::vector<json> all{{{"type", "message_start"}, {"message", {{"usage", {{"input_tokens", 1000}}}}}}};
  int index = -1;
  const auto start = [&](const json& block) {
    all.push_back({{"type", "content_block_start"}, {"index", ++index}, {"content_block", block}});
  };
  const auto add = [&](const json& delta) {
    all.push_back({{"type", "content_block_delta"}, {"index", index}, {"delta", delta}});
  };
  start({{"type", "thinking"}, {"thinking", ""}});
  add({{"type", "thinking_delta"}, {"thinking", "fewer"}});
  add({{"type", "signature_delta"}, {"signature", "sealed"}});
  for (const auto& [name, arguments] : calls) {
    start({{"type", "tool_use"}, {"id", "id-" + name}, {"name", name}, {"input", json::object()}});
    for (const char letter : arguments.dump())
      add({{"type", "input_json_delta"}, {"partial_json", std::string(1, letter)}});
  }
  all.push_back(
      {{"type", "message_delta"}, {"delta", {{"stop_reason", "tool_use"}}}, {"usage", {{"output_tokens", 100}}}});
  return {events(all)};
}

Response responses_calls(const std::vector<ScriptedCall>& calls) {
  std::vector<json> all;
  const auto add = [&](const json& item) { all.push_back({{"type", "response.output_item.done"}, {"item", item}}); };
  add({{"type", "reasoning"}, {"encrypted_content", "sealed"}, {"summary", json::array()}});
  for (const auto& [name, arguments] : calls)
    add({{"type", "function_call"}, {"call_id", "id-" + name}, {"name", name}, {"arguments", arguments.dump()}});
  all.push_back(
      {{"type", "response.completed"}, {"response", {{"usage", {{"input_tokens", 1000}, {"output_tokens", 100}}}}}});
  return {events(all)};
}

Response gemini_calls(const std::vector<ScriptedCall>& calls) {
  json parts;
  for (const auto& [name, arguments] : calls)
    parts.push_back({{"functionCall", {{"name", name}, {"args", arguments}}}});
  parts[0]["thoughtSignature"] = "sealed";
  const json candidate{{"content", {{"parts", parts}}}, {"finishReason", "STOP"}};
  return {events(
      {{{"candidates", {candidate}}, {"usageMetadata", {{"promptTokenCount", 1000}, {"candidatesTokenCount", 100}}}}})};
}

Response reasoned_chat_calls(const std::vector<ScriptedCall>& calls) {
  const json choice{{"delta", {{"reasoning_content", "sealed"}}}};
  return {events({{{"choices", {choice}}}}) + chat_calls(calls).body};
}

struct Dialect {
  std::string api;
  Response (*message)(const std::vector<ScriptedCall>&);
  std::string history;                  // the key of the request's list of messages
  std::map<std::string, json> members;  // of the second request, by JSON pointer
  std::string result;                   // where that has the result of its second call
};

void PrintTo(const Dialect& dialect, std::ostream* out) { *out << dialect.api; }

class EpisodeApi : public EpisodeTest, public testing::WithParamInterface<Dialect> {};

TEST_P(EpisodeApi, CallsToolsAndSendsAHistoryThatOnlyGrows) {
  const Dialect& dialect = GetParam();
  std::vector<Response> messages{dialect.message({repeat(1), {"compile"}}), dialect.message({{"time"}}),
                                 dialect.message({finish()})};
  for (Response& message : messages) message.largest_piece = 40;
  const ModelServer server(messages);
  use_model(server, "", fmt::format("api: {}, price: {{input: 10, output: 100}}", dialect.api));
  const json run = space_.hone({"run", "--attempts", "1", "--json"}).json();
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
  EXPECT_THAT(calls("effect"), ElementsAre("edited", "done", "passed", "finished"));
  EXPECT_EQ(run["tokens"]["input"], 3000);
  EXPECT_NEAR(run["usd"].get<double>(), 0.06, 1e-9);

  const std::vector<Heard> heard = server.heard();
  ASSERT_EQ(heard.size(), 3);
  const json second = heard[1].body();
  for (const auto& [pointer, value] : dialect.members)
    EXPECT_EQ(second.at(json::json_pointer(pointer)), value) << pointer;
  EXPECT_THAT(second.at(json::json_pointer(dialect.result)).get<std::string>(), HasSubstr("It compiles."));
  for (size_t i = 1; i < heard.size(); ++i) {
    const json earlier = heard[i - 1].body();
    json later = heard[i].body();
    json& history = later[dialect.history];
    ASSERT_GT(history.size(), earlier[dialect.history].size());
    history.erase(history.begin() + std::ssize(earlier[dialect.history]), history.end());
    EXPECT_EQ(later, earlier);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, EpisodeApi,
                         testing::Values(Dialect{"anthropic",
                                                 anthropic_calls,
                                                 "messages",
                                                 {{"/tools/1/input_schema/type", "object"},
                                                  {"/cache_control/type", "ephemeral"},
                                                  {"/messages/1/content/0/signature", "sealed"},
                                                  {"/messages/1/content/1/input/replace", "kRepeats = 1;"},
                                                  {"/messages/2/content/1/tool_use_id", "id-compile"}},
                                                 "/messages/2/content/1/content"},
                                         Dialect{"openai-responses",
                                                 responses_calls,
                                                 "input",
                                                 {{"/tools/1/name", "edit"},
                                                  {"/input/1/encrypted_content", "sealed"},
                                                  {"/input/5/type", "function_call_output"},
                                                  {"/input/5/call_id", "id-compile"}},
                                                 "/input/5/output"},
                                         Dialect{"gemini",
                                                 gemini_calls,
                                                 "contents",
                                                 {{"/tools/0/functionDeclarations/1/name", "edit"},
                                                  {"/contents/1/parts/0/thoughtSignature", "sealed"},
                                                  {"/contents/2/parts/1/functionResponse/name", "compile"}},
                                                 "/contents/2/parts/1/functionResponse/response/output"},
                                         Dialect{"openai-chat",
                                                 reasoned_chat_calls,
                                                 "messages",
                                                 {{"/tools/1/function/name", "edit"},
                                                  {"/messages/2/reasoning_content", "sealed"},
                                                  {"/messages/2/tool_calls/1/id", "compile1"},
                                                  {"/messages/4/tool_call_id", "compile1"}},
                                                 "/messages/4/content"}));

class WithoutTools : public EpisodeTest {};

TEST_F(WithoutTools, AServerThatRefusesThemGetsSingleReplies) {
  const ModelServer server([](size_t index, const Heard& heard) {
    if (heard.body().contains("tools")) return Response{R"({"error": {"message": "it does not support tools"}})", 400};
    return chat(whole_file("fewer", repeating(index == 1 ? 16 : 1)));
  });
  use_model(server, "search: {calls: 1}");
  ASSERT_TRUE(exited(space_.hone({"run", "--attempts", "2"}), 0, "gets single replies"));
  EXPECT_THAT(outcomes(), ElementsAre("promoted", "promoted"));
  EXPECT_EQ(server.heard().size(), 3);
}

TEST_F(WithoutTools, TheSettingOffersNone) {
  const ModelServer server({chat(whole_file("once", repeating(1)))});
  use_model(server, "tools: false");
  ASSERT_TRUE(exited(run_once(), 0));
  EXPECT_FALSE(server.heard().at(0).body().contains("tools"));
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
}

TEST_F(WithoutTools, EditsInTheTextEndAnEpisodeAndApplyToItsDraft) {
  const ModelServer server({chat_calls({repeat(8)}), chat(edit("once", "kRepeats = 8;", "kRepeats = 1;"))});
  use_model(server);
  ASSERT_TRUE(exited(run_once(), 0));
  EXPECT_THAT(outcomes(), ElementsAre("promoted"));
  EXPECT_THAT(space_.hone({"show", "2", "--source"}).out, HasSubstr("kRepeats = 1;"));
}

}  // namespace
}  // namespace hone::test
