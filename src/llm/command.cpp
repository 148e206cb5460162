#include "llm/command.h"

#include <fmt/format.h>

#include "llm/token_limits.h"
#include "support/secrets.h"
#include "support/subprocess.h"
#include "support/text.h"

namespace hone::llm {
namespace {

using End = Completion::End;

class CommandModel : public LanguageModel {
 public:
  CommandModel(ModelSettings settings, std::vector<std::string> secrets)
      : settings_(std::move(settings)), secrets_(std::move(secrets)) {}

  [[nodiscard]] const ModelSettings& settings() const override { return settings_; }

  Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) override {
    const std::string input = prompt.system + "\n" + prompt.user;
    Environment environment = whole_environment();
    environment["HONE_MAX_TOKENS"] = std::to_string(max_tokens);
    environment["HONE_EFFORT"] = settings_.effort;
    watcher("thinking");
    Subprocess process(settings_.command, input, environment);
    Completion reply = await(process);
    if (reply.end == End::failed) {
      const std::optional<LengthError> error = read_length_error(0, reply.error, max_tokens);
      if (error && error->kind == LengthError::Kind::context) {
        return {End::too_long, reply.error, {}, overflow_of(*error, prompt, clip(reply.error, 400))};
      }
    }

    reply.answer.text = without_secrets(process.out(kReplyLimit), secrets_);
    Usage& usage = reply.answer.usage;
    usage = {.input = estimate_tokens(input.size()),
             .output = std::min(estimate_tokens(process.out_size()), max_tokens)};
    usage.usd = cost_of(usage, 0, settings_.price);
    reply.answer.estimated = true;
    return reply;
  }

 private:
  [[nodiscard]] Completion await(Subprocess& process) const {
    const auto too_long = [&] { return process.out_size() > kReplyLimit; };
    std::optional<int> status;
    try {
      status = process.wait(settings_.patience, too_long);
    } catch (const Interrupted&) {
      return {End::interrupted, "the run ended while the command was answering"};
    }
    if (too_long()) return {End::truncated, fmt::format("the reply is over the limit of {} MiB", kReplyLimit >> 20)};
    if (!status)
      return {End::failed, fmt::format("no end after {:g} s (patience_seconds)", settings_.patience.count())};
    if (status == 0) return {};
    const bool cannot_start = status == 126 || status == 127;
    return {cannot_start ? End::rejected : End::failed,
            fmt::format("exit status {}: {}", *status, clip(trim(without_secrets(process.err(), secrets_)), 2000))};
  }

  ModelSettings settings_;
  std::vector<std::string> secrets_;
};

}  // namespace

std::unique_ptr<LanguageModel> command_model(ModelSettings settings, std::vector<std::string> secrets) {
  return std::make_unique<CommandModel>(std::move(settings), std::move(secrets));
}

}  // namespace hone::llm
