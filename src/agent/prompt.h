#pragma once

#include <string>
#include <vector>

#include "agent/prompt_context.h"
#include "core/device_info.h"
#include "core/problem.h"

namespace hone {

// Fills the Mustache templates in prompts/.
class PromptWriter {
 public:
  // Templates in ./prompts win over hone's own. Throws UsageError for one that does not parse. The checker's source may
  // take a third of `limit` bytes.
  PromptWriter(const Problem& problem, const DeviceInfo& device, const Bench& bench, size_t limit);

  // Leaves out what matters least until the prompt is within the limit. A kernel's files are never cut, so the result
  // may be longer all the same.
  [[nodiscard]] Prompt write(PromptContext context, size_t limit) const;

  [[nodiscard]] size_t fixed_bytes() const { return systems_.front().size(); }  // what every prompt has

 private:
  [[nodiscard]] std::string render_turn(const PromptContext& context, const std::string& other_diff) const;

  const Problem& problem_;
  bool emulated_;
  std::vector<std::string> systems_;  // with none of the checker's files, with one, and so on
  std::string turn_template_;
};

}  // namespace hone
