#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/routes.h"
#include "judge/worker_evaluator.h"
#include "ledger/ledger.h"

namespace hone {

// Where a project's settings and ledger are, and the settings that replace the file's, as "key=value".
struct ProjectOptions {
  std::optional<std::string> config;
  std::optional<std::string> runs;
  std::vector<std::string> overrides;
};

// What every use case works on: the settings, the problem and the folder of the ledger. The problem is loaded when it
// is first needed.
class Project {
 public:
  explicit Project(ProjectOptions options);

  [[nodiscard]] fs::path runs() const { return options_.runs.value_or("runs"); }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  const Problem& problem();
  const std::string& accuracy();

  // Takes the tier that the problem sets for a user's own data, unless they have named one.
  void prefer_own_data_accuracy();
  [[nodiscard]] bool accuracy_is_named() const { return accuracy_is_named_; }

  [[nodiscard]] const std::vector<std::string>& overrides() const { return options_.overrides; }
  // Lays this command line's settings over those of an earlier one.
  void inherit(std::vector<std::string> earlier);
  // Throws UsageError unless a result may be written to this file: it is absent or empty, or `force` is set, or
  // `is_own` knows its first 16 MiB for a `kind` of file that hone wrote. The ledger's files are refused in any case.
  void require_replaceable(const fs::path& file, const std::string& kind, bool force,
                           const std::function<bool(const std::string&)>& is_own) const;

  // Takes another problem, by its name or folder.
  void select(const std::string& problem);
  // Takes the problem and the tier from a bench, whatever the settings say.
  void adopt(const Bench& bench);

  // The ledger, for a use case that works on the problem. To read one that --runs names, it has to exist.
  std::unique_ptr<Ledger> open_ledger(Ledger::Access access);

  // The same for reading, for a use case that needs no problem.
  [[nodiscard]] std::unique_ptr<Ledger> read_ledger() const;

  std::unique_ptr<WorkerEvaluator> open_evaluator();

  // The most recently used bench of this problem and tier that has champions. Without a wish, a GPU's comes first.
  // So does one of `device`.
  std::optional<Bench> latest_bench(const Ledger& ledger, std::optional<bool> emulated, const std::string& device = "");

  // The problem's champions at this tier, then its starting kernels; or just those that the settings name.
  std::vector<ShippedKernel> starting_kernels();

  Shape shape(const std::string& text);

  // What to type to run a command on the same ledger, and on the same problem and tier if `scoped`.
  [[nodiscard]] std::string command_line(const std::string& command, bool scoped = true) const;

 private:
  void require_not_ledger(const fs::path& output) const;

  ProjectOptions options_;
  Settings settings_;
  std::optional<Problem> problem_;
  bool accuracy_is_named_ = !settings_.accuracy.empty();
  std::map<std::string, std::string> adopted_;  // what adopt() and select() have changed, by the flag that would say it
};

}  // namespace hone
