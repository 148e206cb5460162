#include "llm/served_model.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "llm/billing.h"
#include "llm/reader.h"
#include "llm/token_limits.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone::llm {
namespace {

using End = Completion::End;

constexpr int kFirstTries = 6;  // of a server that has never answered, whose address may just be wrong
constexpr int kMostAdjustments = 8;
constexpr Seconds kFirstWait{0.5}, kLongestWait{60};
constexpr size_t kMessageLimit = 2000;

struct Exchanged {
  Completion reply;
  HttpResponse response;
  std::string continuation;
  std::optional<LengthError> length_error;
  bool needs_older_form = false;
  bool may_lack_tools = false;  // the server refused a request with tools for its form
  ModelMessage message;
};

Seconds backoff(int failures) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Seconds full = std::min(kLongestWait, kFirstWait * (1 << std::min(failures - 1, 10)));
  return full * std::uniform_real_distribution(0.75, 1.0)(random);
}

class ServedModel : public LanguageModel {
 public:
  ServedModel(const Api& api, ModelSettings settings, Credentials credentials)
      : api_(api), settings_(std::move(settings)), credentials_(std::move(credentials)) {}

  [[nodiscard]] const ModelSettings& settings() const override { return settings_; }

  [[nodiscard]] bool takes_tools() const override { return settings_.tools && !lacks_tools_; }

  Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) override {
    const Exchanged result = whole_reply(prompt, max_tokens, watcher);
    const Completion& reply = result.reply;
    const bool opens = prompt.history.empty();
    if (!prompt.tools.empty() && reply.end == End::complete) (opens ? has_taken_tools_ : has_taken_history_) = true;
    const bool lacks_room = opens && reply.end == End::too_long;
    if (prompt.tools.empty() || (!result.may_lack_tools && !lacks_room)) return reply;
    if (!opens || lacks_room) give_up_tools(reply.error);
    if (!opens) return reply;

    // Servers have no common way to say that they lack tools, so the same request without them tells.
    const Completion single = whole_reply({prompt.system, prompt.user}, max_tokens, watcher).reply;
    if (single.answer.usage.tokens() > 0) give_up_tools(reply.error);
    return single;
  }

 private:
  void give_up_tools(const std::string& error) {
    if (lacks_tools_.exchange(true)) return;
    spdlog::warn("{} gets single replies from here on, since its server cannot hold an episode: {}", settings_.model,
                 clip(error, 300));
  }

  Exchanged whole_reply(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) {
    Query query{settings_, prompt, limits_.allowed(prompt, max_tokens)};
    Answer whole;
    ModelMessage message;
    for (;;) {
      Exchanged part = adjust_until_accepted(query, watcher);
      const Answer& answer = part.reply.answer;
      if (!answer.estimated && answer.usage.input > 0 && query.continuation.empty() && prompt.history.empty()) {
        part.reply.overflow = limits_.note_count(prompt, answer.usage.input);
      }
      whole.text += answer.text;
      whole.usage += answer.usage;
      whole.estimated = whole.estimated || answer.estimated;
      if (query.continuation.empty()) {
        message = part.message;
      } else {
        for (const json& piece : part.message.native) message.native.push_back(piece);
        message.calls.insert(message.calls.end(), part.message.calls.begin(), part.message.calls.end());
      }
      // A continuation pays for the prompt again, out of the same allowance.
      query.max_tokens -= std::max<int64_t>(answer.usage.tokens(), 1);
      query.continuation = part.continuation;
      if (!query.continuation.empty() && query.max_tokens > 0 && whole.text.size() < kReplyLimit) continue;
      whole.text = clip(without_secrets(whole.text, credentials_.secrets), kReplyLimit);
      part.reply.answer = whole;
      if (part.reply.end == End::complete && !prompt.tools.empty()) attach(message, part.reply);
      return part;
    }
  }

  void attach(const ModelMessage& message, Completion& reply) const {
    const auto safe = [&](const std::string& text) { return without_secrets(text, credentials_.secrets); };
    for (const ToolCall& call : message.calls) {
      reply.calls.push_back(
          {without_known_secrets(call.id, credentials_.secrets), safe(call.name), safe(call.arguments)});
    }
    if (reply.calls.empty() && trim(reply.answer.text).empty()) return;
    reply.native = without_known_secrets(compact_text(message.native), credentials_.secrets);
    if (message.native.is_null()) reply.native.clear();
  }

  // Repeats a request that the server refused, free of charge, for something that hone can change.
  Exchanged adjust_until_accepted(Query& query, const Watcher& watcher) {
    for (int adjustments = 0;; ++adjustments) {
      query.older_form = older_form_;
      Exchanged result = persist(query, watcher);
      if (result.needs_older_form && !query.older_form) {
        older_form_ = true;
        continue;
      }
      if (!result.length_error) return result;
      const LengthError& error = *result.length_error;
      const std::optional<int64_t> lowered = limits_.lower(error, query.prompt, query.max_tokens);
      if (lowered && adjustments < kMostAdjustments) {
        spdlog::info("{}: the server does not take max_tokens {}; asking for {}", settings_.model, query.max_tokens,
                     *lowered);
        query.max_tokens = *lowered;
        continue;
      }
      Completion& reply = result.reply;
      reply.end = End::rejected;
      if (error.kind != LengthError::Kind::context) return result;
      reply.end = query.continuation.empty() ? End::too_long : End::truncated;
      if (reply.end == End::too_long) reply.overflow = overflow_of(error, query.prompt, clip(reply.error, 400));
      return result;
    }
  }

  Exchanged persist(const Query& query, const Watcher& watcher) {
    const Clock::time_point start = Clock::now();
    for (int failures = 1;; ++failures) {
      Exchanged result = exchange(query, watcher);
      Completion& reply = result.reply;
      if (reply.end != End::failed || reply.answer.usage.tokens() > 0 || result.length_error) return result;
      if (result.may_lack_tools) return result;

      const Seconds wait = std::max(result.response.retry_after.value_or(backoff(failures)), Seconds(0.01));
      const bool patient = has_answered_ || result.response.retry_after || result.response.status == 429;
      if (Clock::now() - start + wait > settings_.outage || (!patient && failures >= kFirstTries)) {
        reply.end = End::rejected;
        reply.error += fmt::format(" (given up after {} tries)", failures);
        return result;
      }
      spdlog::warn("{}: {}; trying again in {:.1f} s", settings_.model, clip(reply.error, 300), wait.count());
      watcher("waiting to retry");
      try {
        pause_for(wait);
      } catch (const Interrupted&) {
        return {{End::interrupted, "the run ended during a wait after: " + reply.error}};
      }
    }
  }

  Exchanged exchange(const Query& query, const Watcher& watcher) {
    Reader reader(api_);
    const Transcript& transcript = reader.transcript();
    const Clock::time_point start = Clock::now();
    watcher("thinking");
    Exchanged result;
    result.response = http_post(request_for(query), [&](std::string_view bytes) {
      const bool silent = transcript.visible_bytes() == 0;
      const Received received = reader.feed(bytes);
      if (silent && transcript.visible_bytes() > 0) watcher("writing");
      return received;
    });
    Completion& reply = result.reply = reader.finish(result.response);
    reply.error = clip(without_secrets(reply.error, credentials_.secrets), kMessageLimit);
    result.continuation = transcript.continuation;
    if (!query.prompt.tools.empty()) result.message = api_.message(transcript, query.prompt);

    const bool began = transcript.usage.tokens() > 0 || transcript.usage.usd > 0 || transcript.visible_bytes() > 0 ||
                       transcript.thought_bytes > 0 || transcript.parts > 0;
    if (began) has_answered_ = true;
    if (began || reply.end == End::complete || reply.end == End::truncated || result.response.abandoned) {
      reply.answer.estimated = !is_counted(transcript);
      reply.answer.usage = usage_of(query, transcript, Clock::now() - start);
    } else if (reply.end == End::failed || reply.end == End::rejected) {
      const std::string body = reader.error_body();
      result.length_error = read_length_error(result.response.status, body, query.max_tokens);
      result.needs_older_form = reply.end == End::rejected && contains(lowercase(body), api_.newer_feature);
      result.may_lack_tools =
          !result.length_error && doubts_tools(query.prompt, result.response.status, reply.end, body);
    }
    return result;
  }

  // Whether a failure may be that of a server which lacks tools, or cannot take their results back.
  [[nodiscard]] bool doubts_tools(const Prompt& prompt, int status, End end, const std::string& body) const {
    const bool is_malformed = end == End::rejected && (status == 400 || status == 422);
    if (!prompt.history.empty()) return is_malformed && !has_taken_history_;
    const bool names_tools = status >= 400 && status != 429 && contains(lowercase(body), "tool");
    return !prompt.tools.empty() && (is_malformed || names_tools) && !has_taken_tools_;
  }

  [[nodiscard]] HttpRequest request_for(const Query& query) const {
    Request request = api_.request(query);
    if (!settings_.extra.empty()) request.body.merge_patch(json::parse(settings_.extra));
    if (!credentials_.key.empty()) request.headers.push_back(std::string(api_.key_header) + credentials_.key);
    for (const RequestHeader& header : credentials_.headers) {
      const std::string start = lowercase(header.name) + ":";
      std::erase_if(request.headers, [&](const std::string& own) { return lowercase(own).starts_with(start); });
      request.headers.push_back(header.name + ": " + header.value);
    }
    return {request.url, request.headers, compact_text(request.body), settings_.patience};
  }

  const Api& api_;
  ModelSettings settings_;
  Credentials credentials_;
  TokenLimits limits_;
  std::atomic<bool> has_answered_ = false;
  std::atomic<bool> older_form_ = false;
  std::atomic<bool> has_taken_tools_ = false, has_taken_history_ = false;
  std::atomic<bool> lacks_tools_ = false;
};

}  // namespace

std::unique_ptr<LanguageModel> served_model(const Api& api, ModelSettings settings, Credentials credentials) {
  return std::make_unique<ServedModel>(api, std::move(settings), std::move(credentials));
}

}  // namespace hone::llm
