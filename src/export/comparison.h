#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/routes.h"
#include "support/files.h"

namespace hone {

// How an implementation did on one benchmark case.
struct CaseTiming {
  std::optional<Micros> time;
  double gate_use = 0;
  std::string error;           // why there is no time
  std::optional<double> loss;  // the error of a lossy problem's result

  [[nodiscard]] bool right() const { return time && gate_use <= 1; }
};

struct ImplementationTimings {
  std::string name;
  std::string device;
  std::vector<CaseTiming> cases;

  // The geometric mean. Nothing unless every case has a time.
  [[nodiscard]] std::optional<Micros> score() const;
};

// Times Python implementations on this machine's GPU by the board's method, on the same inputs, and checks their
// outputs with the problem's checker. Each runs in a process of its own, with the user's rights.
class Comparison {
 public:
  // Throws Error if there is no Python.
  Comparison(const Problem& problem, const std::string& accuracy, const std::vector<Route>& routes);

  ImplementationTimings run_export();

  // A leaderboard file, or the dotted name of a function such as torch.geqrf.
  ImplementationTimings run(const std::string& implementation);

 private:
  TempDir folder_;
  fs::path python_;
  size_t cases_;
};

// Throws UsageError if this can be neither of those.
void check_implementation_name(const std::string& implementation);

}  // namespace hone
