#include "llm/command.h"

#include <fmt/format.h>

#include <thread>
#include "llm/secrets.h"
#include "support/process.h"
#include "support/text.h"

namespace hone::llm {
namespace {

using End = Completion::End;

// Descriptor 3 closes when hone dies, however it does, and that ends the program too.
constexpr const char* kWrapper = R"(folder=$1; shift
{ read -r _ <&3; kill -s KILL 0; } &
"$@" <"$folder/prompt" >"$folder/reply" 3>&-
echo $? >"$folder/ending" && mv "$folder/ending" "$folder/status")";

class CommandModel : public LanguageModel {
 public:
  explicit CommandModel(ModelSettings settings) : settings_(std::move(settings)) {}

  [[nodiscard]] const ModelSettings& settings() const override { return settings_; }

  Completion complete(const Prompt& prompt, int64_t max_tokens, const Watcher& watcher) override {
    const TempDir folder;
    const std::string input = prompt.system + "\n" + prompt.user;
    write_file(folder.path() / "prompt", input);
    watcher("thinking");
    Completion reply = run(folder.path(), max_tokens);
    reply.error = without_secrets(reply.error, "");
    if (reply.end == End::complete) {
      reply.answer.text = without_secrets(normalize_text(read_bytes(folder.path() / "reply", kReplyLimit)), "");
    }
    Usage& usage = reply.answer.usage;
    const int64_t output = reply.end == End::truncated ? max_tokens : estimate_tokens(reply.answer.text.size());
    usage = {.input = estimate_tokens(input.size()), .output = std::min(output, max_tokens)};
    usage.usd = cost_of(usage, 0, settings_.price);
    reply.answer.estimated = true;
    return reply;
  }

 private:
  [[nodiscard]] Completion run(const fs::path& folder, int64_t max_tokens) const {
    std::vector<std::string> command{"/bin/sh", "-c", kWrapper, "sh", folder};
    command.insert(command.end(), settings_.command.begin(), settings_.command.end());
    Environment environment = whole_environment();
    environment["HONE_MAX_TOKENS"] = std::to_string(max_tokens);
    environment["HONE_EFFORT"] = settings_.effort;
    const Child child(command, environment);

    const Clock::time_point start = Clock::now();
    for (bool ended = false; !ended; std::this_thread::sleep_for(Seconds(0.02))) {
      ended = fs::exists(folder / "status");
      std::error_code missing;
      if (fs::file_size(folder / "reply", missing) > kReplyLimit && !missing) {
        return {End::truncated, fmt::format("the reply is over the limit of {} MiB", kReplyLimit >> 20)};
      }
      if (!ended && stop_requested()) return {End::interrupted, "the run ended while the command was answering"};
      if (!ended && Clock::now() - start > settings_.patience) {
        return {End::failed, fmt::format("no end after {:g} s (patience_seconds)", settings_.patience.count())};
      }
    }
    const std::string status(trim(read_text(folder / "status")));
    if (status == "0") return {};
    const bool cannot_start = status == "126" || status == "127";
    return {cannot_start ? End::rejected : End::failed,
            fmt::format("exit status {}: {}", status, clip(trim(normalize_text(child.output())), 2000))};
  }

  ModelSettings settings_;
};

}  // namespace

std::unique_ptr<LanguageModel> command_model(ModelSettings settings) {
  return std::make_unique<CommandModel>(std::move(settings));
}

}  // namespace hone::llm
