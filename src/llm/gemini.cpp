// Google's generateContent API.
#include <algorithm>
#include <array>
#include <cctype>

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

Request request(const Query& query) {
  const auto parts = [](const std::string& text) { return json::array({{{"text", text}}}); };
  json body{{"systemInstruction", {{"parts", parts(query.prompt.system)}}},
            {"contents", json::array({{{"role", "user"}, {"parts", parts(query.prompt.user)}}})},
            {"generationConfig", {{"maxOutputTokens", query.max_tokens}}}};
  if (!query.settings.effort.empty()) body["generationConfig"]["thinkingConfig"] = thinking(query);
  if (!query.continuation.empty()) body["continuationToken"] = query.continuation;
  const std::string& model = query.settings.model;
  const std::string path = (model.starts_with("models/") ? "/" : "/models/") + model + ":streamGenerateContent?alt=sse";
  return {endpoint(query.settings.url, "/v1beta", path), body};
}

void read_candidate(const json& candidate, Transcript& transcript) {
  for (const json& part : items(field(candidate, {"content", "parts"}))) {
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

}  // namespace gemini

const Api kGemini{"x-goog-api-key: ", "thinking level is not supported", gemini::request, gemini::read};

}  // namespace hone::llm
