#include "llm/command.h"

#include <fmt/format.h>

#include "llm/secrets.h"
#include "support/errand.h"
#include "support/text.h"

namespace hone::llm {
namespace {

using End = Completion::End;

class CommandModel : public LanguageModel {
 public:
  explicit CommandModel(ModelSettings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] const ModelSettings& settings() const override { return settings_; }

  Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) override {
    const std::string input = prompt.system + "\n" + prompt.user;
    Environment environment = whole_environment();
    environment["HONE_MAX_TOKENS"] = std::to_string(max_tokens);
    environment["HONE_EFFORT"] = settings_.effort;
    watcher("thinking");
    const Errand errand(settings_.command, input, environment);
    Completion reply = await(errand);

    const std::string key = settings_.key_env.empty() ? "" : environment[settings_.key_env];
    reply.error = without_secrets(reply.error, key);
    reply.answer.text = without_secrets(errand.out(kReplyLimit), key);
    Usage& usage = reply.answer.usage;
    usage = {.input = estimate_tokens(input.size()),
             .output = std::min(estimate_tokens(errand.out_size()), max_tokens)};
    usage.usd = cost_of(usage, 0, settings_.price);
    reply.answer.estimated = true;
    return reply;
  }

 private:
  [[nodiscard]] Completion await(const Errand& errand) const {
    for (const Clock::time_point start = Clock::now(); Clock::now() - start < settings_.patience;) {
      const std::optional<int> status = errand.status();
      if (errand.out_size() > kReplyLimit) {
        return {End::truncated, fmt::format("the reply is over the limit of {} MiB", kReplyLimit >> 20)};
      }
      if (status == 0) return {};
      if (status) {
        const bool cannot_start = status == 126 || status == 127;
        return {cannot_start ? End::rejected : End::failed,
                fmt::format("exit status {}: {}", *status, trim(errand.err(2000)))};
      }
      if (stop_requested()) return {End::interrupted, "the run ended while the command was answering"};
    }
    return {End::failed, fmt::format("no end after {:g} s (patience_seconds)", settings_.patience.count())};
  }

  ModelSettings settings_;
};

}  // namespace

std::unique_ptr<LanguageModel> command_model(ModelSettings settings) {
  return std::make_unique<CommandModel>(std::move(settings));
}

}  // namespace hone::llm
