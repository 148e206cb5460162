#include "llm/model_versions.h"

#include <map>
#include <vector>

#include "support/text.h"

namespace hone::llm {

std::optional<Version> version_of(std::string_view model, std::string_view family) {
  const std::string name = lowercase(model);
  const size_t start = name.find(std::string(family) + "-");
  if (start == std::string::npos) return std::nullopt;
  std::vector<int64_t> numbers;
  for (const std::string& part : split(replace_all(replace_all(name.substr(start), ".", "-"), "@", "-"), '-')) {
    const std::optional<int64_t> number = part.size() <= 2 ? parse_integer(part) : std::nullopt;  // not a date
    if (number) numbers.push_back(*number);
    if (!number && !numbers.empty()) break;
  }
  if (numbers.empty()) return std::nullopt;
  return Version{numbers[0], numbers.size() > 1 ? numbers[1] : 0};
}

bool takes_cache_breakpoints(std::string_view model) {
  return version_of(model, "gpt").value_or(Version()) >= Version{5, 6};
}

int64_t thinking_budget(const std::string& effort) {
  if (const std::optional<int64_t> tokens = parse_integer(effort)) return *tokens;
  const std::map<std::string, int64_t> budgets{{"none", 0},       {"minimal", 1024}, {"low", 4000},
                                               {"medium", 10000}, {"xhigh", 36000},  {"max", 48000}};
  const auto budget = budgets.find(lowercase(effort));
  return budget == budgets.end() ? 24000 : budget->second;
}

}  // namespace hone::llm
