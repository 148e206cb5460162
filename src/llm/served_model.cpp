#include "llm/served_model.h"

#include <spdlog/spdlog.h>

#include <atomic>
#include <random>

#include "llm/reader.h"
#include "llm/secrets.h"
#include "support/text.h"

namespace hone::llm {
namespace {

using End = Completion::End;

constexpr int kFirstTries = 6;  // of a server that has never answered, whose address may just be wrong
constexpr Seconds kFirstWait{0.5}, kLongestWait{60};
constexpr double kHiddenTokensPerSecond = 100;

struct Exchanged {
  Completion reply;
  HttpResponse response;
  std::string continuation;
};

Seconds backoff(int failures) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Seconds full = std::min(kLongestWait, kFirstWait * (1 << std::min(failures - 1, 10)));
  return full * std::uniform_real_distribution(0.75, 1.0)(random);
}

// A reply that broke off has lost its count, and is billed all the same, hidden thinking included.
Usage estimate(const Query& query, const Transcript& transcript, Seconds time) {
  Usage usage = transcript.usage;
  if (usage.input == 0) usage.input = estimate_tokens(query.prompt.system.size() + query.prompt.user.size());
  int64_t output = estimate_tokens(transcript.text.size() + transcript.thought_bytes);
  if (!transcript.end) output = std::max(output, static_cast<int64_t>(time.count() * kHiddenTokensPerSecond));
  usage.output = std::max(usage.output, std::min(output, query.max_tokens));
  return usage;
}

class ServedModel : public LanguageModel {
 public:
  ServedModel(const Api& api, ModelSettings settings, std::string key)
      : api_(api), settings_(std::move(settings)), key_(std::move(key)) {}

  [[nodiscard]] const ModelSettings& settings() const override { return settings_; }

  Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) override {
    Query query{settings_, prompt, max_tokens};
    Answer whole;
    for (;;) {
      Exchanged part = persist(query, watcher);
      const Answer& answer = part.reply.answer;
      whole.text += answer.text;
      whole.usage += answer.usage;
      whole.estimated = whole.estimated || answer.estimated;
      // A continuation pays for the prompt again, out of the same allowance.
      query.max_tokens -= std::max<int64_t>(answer.usage.tokens(), 1);
      query.continuation = part.continuation;
      if (!query.continuation.empty() && query.max_tokens > 0 && whole.text.size() < kReplyLimit) continue;
      whole.text = without_secrets(clip(whole.text, kReplyLimit), key_);
      return {part.reply.end, part.reply.error, whole};
    }
  }

 private:
  Exchanged persist(const Query& query, const Watcher& watcher) {
    const Clock::time_point start = Clock::now();
    for (int failures = 1;; ++failures) {
      Exchanged result = exchange(query, watcher);
      Completion& reply = result.reply;
      if (reply.end != End::failed || reply.answer.usage.tokens() > 0) return result;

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
    HttpResponse response = http_post(request_for(query), [&](std::string_view bytes) {
      const bool silent = transcript.text.empty();
      const bool more = reader.feed(bytes);
      if (silent && !transcript.text.empty()) watcher("writing");
      return more;
    });
    Completion reply = reader.finish(response);
    reply.error = without_secrets(reply.error, key_);

    const bool began = transcript.usage.tokens() > 0 || !transcript.text.empty() || transcript.thought_bytes > 0;
    const bool billed = began || reply.end == End::complete || reply.end == End::truncated || response.abandoned;
    if (began) has_answered_ = true;
    Usage& usage = reply.answer.usage;
    reply.answer.estimated = billed && !transcript.counted;
    usage = reply.answer.estimated ? estimate(query, transcript, Clock::now() - start) : transcript.usage;
    if (usage.usd == 0) usage.usd = cost_of(usage, transcript.cache_written, settings_.price);
    return {reply, response, transcript.continuation};
  }

  [[nodiscard]] HttpRequest request_for(const Query& query) const {
    Request request = api_.request(query);
    if (!settings_.extra.empty()) request.body.merge_patch(json::parse(settings_.extra));
    if (!key_.empty()) request.headers.push_back(std::string(api_.key_header) + key_);
    return {request.url, request.headers, request.body.dump(-1, ' ', false, json::error_handler_t::replace),
            settings_.patience};
  }

  const Api& api_;
  ModelSettings settings_;
  std::string key_;
  std::atomic<bool> has_answered_ = false;
};

}  // namespace

std::unique_ptr<LanguageModel> served_model(const Api& api, ModelSettings settings, std::string key) {
  return std::make_unique<ServedModel>(api, std::move(settings), std::move(key));
}

}  // namespace hone::llm
