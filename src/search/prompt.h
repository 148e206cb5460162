#pragma once

#include "model/device_info.h"
#include "search/briefing.h"

namespace hone {

// Fills the Mustache templates in prompts/.
class PromptWriter {
 public:
  // Templates in ./prompts win over hone's own. Throws UsageError for one that does not parse, and if `limit` bytes
  // leave no room beside the part that never changes.
  PromptWriter(const Problem& problem, const DeviceInfo& device, const Bench& bench, size_t limit);

  // Leaves out what matters least until the prompt is within the limit.
  [[nodiscard]] Prompt write(Briefing briefing) const;

 private:
  [[nodiscard]] std::string render_turn(const Briefing& briefing) const;

  const Problem& problem_;
  bool emulated_;
  size_t limit_;
  std::string system_;
  std::string turn_template_;
};

}  // namespace hone
