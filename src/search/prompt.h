#pragma once

#include <string>
#include <vector>

#include "ledger/ledger.h"
#include "model/language_model.h"

namespace hone {

// What one prompt is about.
struct Briefing {
  BenchShape target;
  Attempt parent;
  std::vector<Attempt> recent;  // the last things tried on this shape, oldest first
};

// Fills the Mustache templates in prompts/.
class PromptWriter {
 public:
  // Templates in ./prompts win over hone's own. Throws UsageError for one that does not parse.
  PromptWriter(const Problem& problem, const DeviceInfo& device, const Bench& bench);

  [[nodiscard]] Prompt write(const Briefing& turn) const;

 private:
  const Problem& problem_;
  bool emulated_;
  std::string system_;
  std::string turn_template_;
};

}  // namespace hone
