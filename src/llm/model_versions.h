#pragma once

// Models of one provider differ by version in what a request may hold.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hone::llm {

struct Version {
  int64_t first = 0, second = 0;

  auto operator<=>(const Version&) const = default;
};

// {4, 5} for "claude-haiku-4-5-20251001" in the family "claude". Nothing for another family, or with no number.
std::optional<Version> version_of(std::string_view model, std::string_view family);

// Whether it is one of OpenAI's models that cache a prefix only where the request marks its end.
bool takes_cache_breakpoints(std::string_view model);

// The tokens of thinking that an effort stands for, for models that take no word for it.
int64_t thinking_budget(const std::string& effort);

}  // namespace hone::llm
