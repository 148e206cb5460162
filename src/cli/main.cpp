#include "cli/main.h"

#include <spdlog/cfg/env.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "support/error.h"
#include "support/json_fields.h"
#include "support/paths.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone::cli {

#define HONE_COMMAND(name) std::unique_ptr<Command> name##_command();
#include "cli/commands.inc"
#undef HONE_COMMAND

namespace {

const std::vector<std::pair<std::string, std::unique_ptr<Command> (*)()>> kCommands{
#define HONE_COMMAND(name) {#name, name##_command},
#include "cli/commands.inc"
#undef HONE_COMMAND
};

class ParserFlags : public Flags {
 public:
  ParserFlags(CLI::App& app, std::vector<std::string>& settings) : app_(app), settings_(settings) {}

  void describe(const std::string& summary, const std::string& example) override {
    app_.description(summary)->footer("Example: " + example);
  }
  void required(const std::string& name, std::string& target, const std::string& help) override {
    app_.add_option(name, target, help)->required();
  }
  void option(const std::string& name, std::optional<std::string>& target, const std::string& help) override {
    app_.add_option_function<std::string>(name, [&target](const std::string& value) { target = value; }, help);
  }
  void repeated(const std::string& name, std::vector<std::string>& target, const std::string& help) override {
    app_.add_option(name, target, help)->allow_extra_args(!name.starts_with('-'));
  }
  void flag(const std::string& name, bool& target, const std::string& help) override {
    app_.add_flag(name, target, help);
  }
  void flag(const std::string& name, std::optional<std::string>& target, const std::string& help) override {
    const auto take = [&target](const CLI::results_t& values) {
      target = values.empty() ? "" : values.back();
      return true;
    };
    app_.add_option(name, take, help)->expected(0, 1);
  }
  void setting(const std::string& name, const std::string& key, const std::string& help) override {
    app_.add_option_function<std::string>(
        name, [&settings = settings_, key](const std::string& value) { settings.push_back(key + "=" + value); }, help);
  }

 private:
  CLI::App& app_;
  std::vector<std::string>& settings_;
};

void declare_common(Flags& flags, Options& options, std::vector<std::string>& workers) {
  flags.setting("--problem", "problem", "A problem's name or folder");
  flags.setting("--accuracy", "accuracy", "The accuracy tier, such as board or strict");
  flags.setting("--evaluator", "evaluator", "Where candidates run, such as gpu or emulator");
  flags.repeated("--worker", workers, "Judge on another machine, as in ssh://HOST; repeat it for several");
  flags.option("--config", options.config, "The settings file (default: ./config.yaml, if it exists)");
  flags.option("--runs", options.runs, "The folder of the ledger and the cache (default: ./runs)");
  flags.repeated("--set", options.overrides, "Override a setting, as in budget.usd=5");
  flags.flag("--json", options.json, "Print the result as JSON");
}

// CLI11 would only list the words that it did not expect.
void refuse_extras(const CLI::App& app) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string word = quotable(extras.front().substr(0, extras.front().find('=')));
  std::vector<std::string> known;
  if (app.get_parent() == nullptr) {
    if (word.starts_with('-')) throw UsageError("{} goes after the command, as in `hone run {} ...`", word, word);
    for (const auto& [name, factory] : kCommands) known.push_back(name);
    throw UsageError(R"(unknown command "{}" ({}))", word, suggest(word, known));
  }
  if (!word.starts_with('-')) throw UsageError(R"(unexpected "{}"; see `hone {} --help`)", word, app.get_name());
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  throw UsageError(R"(`hone {}` has no flag "{}" ({}))", app.get_name(), word, suggest(word, known));
}

int dispatch(int argc, char** argv) {
  CLI::App app("hone makes a GPU kernel faster while you sleep.", "hone");
  app.set_version_flag("--version", std::string("hone ") + version());
  app.allow_extras()->require_subcommand(0, 1);
  Options options;
  std::vector<std::string> settings, workers;
  std::map<std::string, std::unique_ptr<Command>> commands;
  for (const auto& [name, factory] : kCommands) {
    ParserFlags flags(*app.add_subcommand(name), settings);
    (commands[name] = factory())->declare(flags);
    declare_common(flags, options, workers);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    throw UsageError("{}; see --help", quotable(error.what()));
  }
  refuse_extras(app);
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return 2;
  }
  const CLI::App& chosen = *app.get_subcommands().front();
  refuse_extras(chosen);
  if (!workers.empty()) settings.push_back("workers=" + compact_text(Json(workers)));
  std::ranges::copy(settings, std::back_inserter(options.overrides));
  Context context(options);
  return commands.at(chosen.get_name())->run(context);
}

}  // namespace

int main(int argc, char** argv) {
  start_logging();
  spdlog::cfg::load_env_levels();
  stop_on_signals();
  try {
    const int status = dispatch(argc, argv);
    if (std::fflush(stdout) != 0) throw Error("cannot write the output");
    return status;
  } catch (const UsageError& error) {
    say("hone: " + without_secrets(error.what()));
    return 2;
  } catch (const std::exception& error) {
    say("hone: " + without_secrets(error.what()));
    return 1;
  }
}

}  // namespace hone::cli
