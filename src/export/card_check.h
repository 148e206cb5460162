#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/routes.h"
#include "core/settings.h"
#include "support/files.h"

namespace hone {

class OfflineBuilder;

// What an export would do at one shape on one card.
struct Routing {
  Shape shape;
  std::optional<Route> route;            // nothing if no kernel can serve it
  std::vector<std::string> passed_over;  // the kernels that accept the shape but do not fit the card, and why
  std::vector<std::string> warnings;     // the assembler's, that the route's kernels lose speed
};

// Compiles for one of the boards' cards without having it. Plans run on the emulator, where they see that card.
// Several threads may share it.
class CardCheck {
 public:
  // A `draft` compile is several times faster, and says nothing of registers.
  CardCheck(const Problem& problem, const std::string& card, const fs::path& cache_folder, const Limits& limits,
            bool draft = false);
  ~CardCheck();

  // The kernels that the plan names, or nothing if it declines. Throws a Fault if they do not compile or fit.
  std::optional<std::vector<KernelUsage>> build(const Candidate& candidate, const Shape& shape);

  std::vector<Routing> route(const std::vector<Route>& routes, const std::vector<Shape>& shapes);

 private:
  const Problem& problem_;
  std::unique_ptr<OfflineBuilder> builder_;
};

}  // namespace hone
