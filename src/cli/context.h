#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "evaluate/local.h"
#include "ledger/ledger.h"
#include "model/routes.h"

namespace hone::cli {

// The flags that every command takes.
struct Options {
  std::optional<std::string> config;
  std::optional<std::string> runs;
  std::vector<std::string> overrides;
  bool json = false;
};

// What commands share. The problem is loaded when it is first needed.
class Context {
 public:
  explicit Context(Options options);

  [[nodiscard]] bool json() const { return options_.json; }
  [[nodiscard]] fs::path runs() const { return options_.runs.value_or("runs"); }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  const Problem& problem();
  const std::string& accuracy();

  [[nodiscard]] const std::vector<std::string>& overrides() const { return options_.overrides; }
  // Lays this command line's settings over those of an earlier one.
  void inherit(std::vector<std::string> earlier);
  // Throws UsageError if writing to this file would destroy the ledger.
  void require_not_ledger(const fs::path& output) const;

  // Takes another problem, by its name or folder.
  void select(const std::string& problem);
  // Takes the problem and the tier from a bench, whatever the settings say.
  void adopt(const Bench& bench);

  std::unique_ptr<LocalEvaluator> open_evaluator();

  // The most recently used bench of this problem and tier that has champions. Without a wish, a GPU's comes first.
  std::optional<Bench> latest_bench(const Ledger& ledger, std::optional<bool> emulated);

  // The problem's champions at this tier, then its starting kernels; or just those that the settings name.
  std::vector<ShippedKernel> starting_kernels();

  Shape shape(const std::string& text);

  // What to type to run a command on the same ledger, and on the same problem and tier if `scoped`.
  [[nodiscard]] std::string command_line(const std::string& command, bool scoped = true) const;

 private:
  Options options_;
  Settings settings_;
  std::optional<Problem> problem_;
};

// "12" or "#12". Throws UsageError otherwise.
int64_t parse_id(const std::string& text, const std::string& of_what = "an attempt");
int64_t parse_count(const std::string& text, const std::string& flag);

}  // namespace hone::cli
