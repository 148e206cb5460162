// Google's generateContent API.
#include <algorithm>
#include <array>
#include <cctype>

#include "core/tool_json.h"
#include "llm/api.h"
#include "llm/model_versions.h"
#include "support/text.h"

namespace hone::llm {
namespace gemini {

using End = Completion::End;

constexpr std::array<std::string_view, 7> kBlocked{"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT",
                                                   "SPII",   "LANGUAGE",   "ESCALATION"};

constexpr int64_t kLargestBudget = 24576;  // that every model with a budget takes

// A number is a budget in tokens, which models before Gemini 3 take in place of a level.
json thinking(const Query& query) {
  std::string effort = query.settings.effort;
  if (const std::optional<int64_t> budget = parse_integer(effort)) return {{"thinkingBudget", *budget}};
  const std::optional<Version> version = version_of(query.settings.model, "gemini");
  if (query.older_form || (version && *version < Version{3, 0})) {
    return {{"thinkingBudget", std::min(thinking_budget(effort), kLargestBudget)}};
  }
  for (char& letter : effort) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return {{"thinkingLevel", effort}};
}

json parts(const std::string& text) { return json::array({{{"text", text}}}); }

json contents(const Prompt& prompt) {
  json all = json::array({{{"role", "user"}, {"parts", parts(prompt.user)}}});
  for (const Round& round : prompt.history) {
    json answer = round.remark.empty() ? json::array() : parts(round.remark);
    for (size_t i = 0; i < round.results.size(); ++i) {
      const ToolResult& result = round.results[i];
      json response{{"name", round.calls[i].name},
                    {"response", {{result.is_error() ? "error" : "output", result.text}}}};
      if (!round.calls[i].id.empty()) response["id"] = round.calls[i].id;
      answer.push_back({{"functionResponse", response}});
    }
    all.push_back(
        {{"role", "model"}, {"parts", round.native.empty() ? parts(plain_text(round)) : json::parse(round.native)}});
    all.push_back({{"role", "user"}, {"parts", answer}});
  }
  return all;
}

Request request(const Query& query) {
  json body{{"systemInstruction", {{"parts", parts(query.prompt.system)}}},
            {"contents", contents(query.prompt)},
            {"generationConfig", {{"maxOutputTokens", query.max_tokens}}}};
  for (const Tool& tool : query.prompt.tools)
    body["tools"][0]["functionDeclarations"].push_back(tool_json<json>(tool, "parametersJsonSchema"));
  if (!query.settings.effort.empty()) body["generationConfig"]["thinkingConfig"] = thinking(query);
  if (!query.continuation.empty()) body["continuationToken"] = query.continuation;
  const std::string& model = query.settings.model;
  const std::string path = (model.starts_with("models/") ? "/" : "/models/") + model + ":streamGenerateContent?alt=sse";
  return {endpoint(query.settings.url, "/v1beta", path), body};
}

// Plain text is joined. Any other part stays as it came, since a signature belongs to the part that carried it.
void keep_part(const json& part, Transcript& transcript) {
  const auto is_plain = [](const json& one) { return one.size() == 1 && field(one, {"text"}).is_string(); };
  const std::string text = text_of(field(part, {"text"}));
  if (!part.is_object() || part.empty() || (is_plain(part) && text.empty())) return;
  if (is_plain(part) && !transcript.pieces.empty() && is_plain(transcript.pieces.rbegin()->second.value))
    return transcript.append(transcript.pieces.rbegin()->second.value, "text", text);
  transcript.put(transcript.next_place(), part);
  if (part.contains("functionCall")) transcript.call_bytes += compact_text(part["functionCall"]).size();
}

void read_candidate(const json& candidate, Transcript& transcript) {
  for (const json& part : items(field(candidate, {"content", "parts"}))) {
    keep_part(part, transcript);
    const std::string text = text_of(field(part, {"text"}));
    if (field(part, {"thought"}) == true) {
      transcript.thought_bytes += text.size();
    } else {
      transcript.text += text;
    }
  }
  const std::string reason = text_of(field(candidate, {"finishReason"}));
  if (reason.empty()) return;
  transcript.reason = reason;
  transcript.end = End::failed;
  if (reason == "STOP") transcript.end = End::complete;
  if (reason == "MALFORMED_FUNCTION_CALL") transcript.end = End::complete;  // as a message without that call
  if (reason == "MAX_TOKENS" || reason == "CONTINUATION") transcript.end = End::truncated;
  if (reason == "CONTINUATION") transcript.continuation = text_of(field(candidate, {"continuationToken"}));
  if (std::ranges::count(kBlocked, reason) > 0) transcript.end = End::refused;
}

void read(const json& event, Transcript& transcript) {
  if (const json& candidates = items(field(event, {"candidates"})); !candidates.empty()) {
    read_candidate(candidates[0], transcript);
  }
  if (const std::string blocked = text_of(field(event, {"promptFeedback", "blockReason"})); !blocked.empty()) {
    transcript.end = End::refused;
    transcript.reason = blocked;
  }
  if (const json& counts = field(event, {"usageMetadata"}); counts.is_object()) {
    const int64_t thoughts = count_of(field(counts, {"thoughtsTokenCount"}));  // billed, but not among the candidates'
    transcript.usage = {count_of(field(counts, {"promptTokenCount"})),
                        count_of(field(counts, {"cachedContentTokenCount"})),
                        count_of(field(counts, {"candidatesTokenCount"})) + thoughts, thoughts};
    transcript.total_tokens = count_of(field(counts, {"totalTokenCount"}));
    transcript.counted = transcript.end.has_value();
  }
}

ModelMessage message(const Transcript& transcript, const Prompt& /*prompt*/) {
  ModelMessage said;
  for (const auto& [place, piece] : transcript.pieces) {
    said.native.push_back(piece.value);
    const json& call = field(piece.value, {"functionCall"});
    if (!call.is_object()) continue;
    said.calls.push_back(
        {text_of(field(call, {"id"})), text_of(field(call, {"name"})), compact_text(field(call, {"args"}))});
  }
  return said;
}

}  // namespace gemini

const Api kGemini{"x-goog-api-key: ", "thinking level is not supported", gemini::request, gemini::read,
                  gemini::message};

}  // namespace hone::llm
