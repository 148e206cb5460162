// The Chat Completions API, which most servers speak.
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "llm/connect.h"
#include "llm/http.h"
#include "llm/sse.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

using nlohmann::json;
using End = Completion::End;

constexpr int kTries = 4;

// Any field may be missing, null or of another type.
const json& field(const json& object, const char* key) {
  static const json none;
  return object.is_object() && object.contains(key) ? object[key] : none;
}

std::string text_of(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }
int64_t count_of(const json& value) { return value.is_number_unsigned() ? value.get<int64_t>() : 0; }

// Builds a completion from the chunks of a streamed reply, or from a whole one.
class ReplyReader {
 public:
  bool feed(std::string_view bytes) {
    for (const std::string& data : events_.feed(bytes)) {
      done_ = done_ || data == "[DONE]";
      take(json::parse(data, nullptr, false));
    }
    return !too_long();
  }

  Completion finish(const HttpResponse& response) {
    feed("\n\n");
    take(json::parse(events_.other_text(), nullptr, false));
    if (too_long()) return end(End::truncated, fmt::format("the reply is over the limit of {} MiB", kReplyLimit >> 20));
    if (response.status >= 300) {
      const std::string words = error_.empty() ? clip(trim(normalize_text(events_.other_text())), 500) : error_;
      const bool passing =
          response.status == 408 || response.status == 409 || response.status == 429 || response.status >= 500;
      return end(passing && !out_of_credit_ ? End::failed : End::rejected,
                 fmt::format("HTTP {}: {}", response.status, words));
    }
    if (!error_.empty()) return end(out_of_credit_ ? End::rejected : End::failed, error_);
    if (finish_reason_ == "length") return end(End::truncated, "the reply was cut off at the token limit (max_tokens)");
    if (finish_reason_ == "content_filter" || !refusal_.empty())
      return end(End::refused, "the model refused: " + refusal_);
    if (finish_reason_ == "stop" || (done_ && finish_reason_.empty())) return end(End::complete, "");
    if (!finish_reason_.empty()) return end(End::failed, "the server ended the reply with: " + finish_reason_);
    return end(End::failed,
               response.failure.empty() ? "the reply broke off, or is not a chat completion" : response.failure);
  }

 private:
  [[nodiscard]] bool too_long() const {
    return reply_.text.size() > kReplyLimit || events_.buffered() > 2 * kReplyLimit;
  }

  Completion end(End how, std::string error) {
    reply_.end = how;
    reply_.error = std::move(error);
    reply_.text = clip(reply_.text, kReplyLimit);
    return reply_;
  }

  void take(const json& chunk) {
    if (const json& error = field(chunk, "error"); !error.is_null()) {
      error_ = clip(error.is_string() ? text_of(error) : text_of(field(error, "message")), 2000);
      const std::string kind = text_of(field(error, "code")) + " " + text_of(field(error, "type"));
      if (error_.empty()) error_ = "an error without a message: " + kind;
      out_of_credit_ = contains(kind, "quota") || contains(kind, "spend_limit") || contains(kind, "credit") ||
                       contains(kind, "usage_limit");
    }
    if (const json& usage = field(chunk, "usage"); usage.is_object()) {
      reply_.usage = {count_of(field(usage, "prompt_tokens")),
                      count_of(field(field(usage, "prompt_tokens_details"), "cached_tokens")),
                      count_of(field(usage, "completion_tokens")),
                      count_of(field(field(usage, "completion_tokens_details"), "reasoning_tokens"))};
    }
    const json& choices = field(chunk, "choices");
    if (!choices.is_array() || choices.empty()) return;
    const json& message = field(choices[0], choices[0].contains("delta") ? "delta" : "message");
    reply_.text += text_of(field(message, "content"));
    refusal_ = clip(refusal_ + text_of(field(message, "refusal")), 2000);
    if (const std::string reason = text_of(field(choices[0], "finish_reason")); !reason.empty())
      finish_reason_ = reason;
    done_ = done_ || choices[0].contains("message");
  }

  SseParser events_;
  Completion reply_;
  std::string error_;
  std::string refusal_;
  std::string finish_reason_;
  bool out_of_credit_ = false;
  bool done_ = false;
};

class OpenAiChat : public LanguageModel {
 public:
  OpenAiChat(ModelSettings settings, std::string key) : settings_(std::move(settings)), key_(std::move(key)) {}

  [[nodiscard]] std::string name() const override { return settings_.model; }

  Completion complete(const Prompt& prompt) override {
    const HttpRequest request = make_request(prompt);
    Usage spent;
    for (int attempt = 1;; ++attempt) {
      ReplyReader reader;
      const HttpResponse response = http_post(request, [&](std::string_view bytes) { return reader.feed(bytes); });
      Completion reply = reader.finish(response);
      reply.usage = spent += priced(reply.usage);
      if (!key_.empty()) reply.error = replace_all(reply.error, key_, "[the key]");  // servers quote a wrong key
      if (reply.end != End::failed || attempt == kTries) return reply;
      const Seconds wait = response.retry_after.value_or(Seconds(0.25 * (1 << attempt)));
      spdlog::warn("{}: {}; trying again in {:g} s", name(), printable(reply.error), wait.count());
      pause_for(wait);
    }
  }

 private:
  [[nodiscard]] HttpRequest make_request(const Prompt& prompt) const {
    json body{
        {"model", settings_.model},
        {"messages", {{{"role", "system"}, {"content", prompt.system}}, {{"role", "user"}, {"content", prompt.user}}}},
        {"stream", true},
        {"stream_options", {{"include_usage", true}}}};
    if (!settings_.effort.empty()) body["reasoning_effort"] = settings_.effort;
    if (settings_.max_tokens) {
      body[contains(settings_.url, "api.openai.com") ? "max_completion_tokens" : "max_tokens"] = *settings_.max_tokens;
    }
    std::string url = settings_.url.substr(0, settings_.url.find_last_not_of('/') + 1);
    if (!url.ends_with("/chat/completions")) url += "/chat/completions";
    HttpRequest request{url, {}, body.dump(-1, ' ', false, json::error_handler_t::replace), settings_.patience};
    if (!key_.empty()) request.headers.push_back("Authorization: Bearer " + key_);
    return request;
  }

  [[nodiscard]] Usage priced(Usage usage) const {
    const Price price = settings_.price.value_or(Price());
    const auto millions = [](int64_t tokens) { return static_cast<double>(std::max<int64_t>(tokens, 0)) / 1e6; };
    usage.usd = millions(usage.input - usage.cached) * price.input + millions(usage.cached) * price.cached +
                millions(usage.output) * price.output;
    return usage;
  }

  ModelSettings settings_;
  std::string key_;
};

}  // namespace

std::unique_ptr<LanguageModel> connect_model(const ModelSettings& settings) {
  const std::optional<std::string> key = settings.key_env.empty() ? "" : environment_variable(settings.key_env);
  if (!key)
    throw UsageError("the model {} needs its key in the environment variable {}, which is not set", settings.model,
                     settings.key_env);
  return std::make_unique<OpenAiChat>(settings, std::string(trim(*key)));
}

}  // namespace hone
