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

  Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) override {
    Query query{settings_, prompt, limits_.allowed(prompt, max_tokens)};
    Answer whole;
    for (;;) {
      Exchanged part = adjust_until_accepted(query, watcher);
      const Answer& answer = part.reply.answer;
      if (!answer.estimated && answer.usage.input > 0 && query.continuation.empty()) {
        part.reply.overflow = limits_.note_count(prompt, answer.usage.input);
      }
      whole.text += answer.text;
      whole.usage += answer.usage;
      whole.estimated = whole.estimated || answer.estimated;
      // A continuation pays for the prompt again, out of the same allowance.
      query.max_tokens -= std::max<int64_t>(answer.usage.tokens(), 1);
      query.continuation = part.continuation;
      if (!query.continuation.empty() && query.max_tokens > 0 && whole.text.size() < kReplyLimit) continue;
      whole.text = clip(without_secrets(whole.text, credentials_.secrets), kReplyLimit);
      return {part.reply.end, part.reply.error, whole, part.reply.overflow};
    }
  }

 private:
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
      const bool silent = transcript.text.empty();
      const Received received = reader.feed(bytes);
      if (silent && !transcript.text.empty()) watcher("writing");
      return received;
    });
    Completion& reply = result.reply = reader.finish(result.response);
    reply.error = clip(without_secrets(reply.error, credentials_.secrets), kMessageLimit);
    result.continuation = transcript.continuation;

    const bool began = transcript.usage.tokens() > 0 || transcript.usage.usd > 0 || !transcript.text.empty() ||
                       transcript.thought_bytes > 0 || transcript.parts > 0;
    if (began) has_answered_ = true;
    if (began || reply.end == End::complete || reply.end == End::truncated || result.response.abandoned) {
      reply.answer.estimated = !is_counted(transcript);
      reply.answer.usage = usage_of(query, transcript, Clock::now() - start);
    } else if (reply.end == End::failed || reply.end == End::rejected) {
      const std::string body = reader.error_body();
      result.length_error = read_length_error(result.response.status, body, query.max_tokens);
      result.needs_older_form = reply.end == End::rejected && contains(lowercase(body), api_.newer_feature);
    }
    return result;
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
    return {request.url, request.headers, request.body.dump(-1, ' ', false, json::error_handler_t::replace),
            settings_.patience};
  }

  const Api& api_;
  ModelSettings settings_;
  Credentials credentials_;
  TokenLimits limits_;
  std::atomic<bool> has_answered_ = false;
  std::atomic<bool> older_form_ = false;
};

}  // namespace

std::unique_ptr<LanguageModel> served_model(const Api& api, ModelSettings settings, Credentials credentials) {
  return std::make_unique<ServedModel>(api, std::move(settings), std::move(credentials));
}

}  // namespace hone::llm
