#include "cli/context.h"

#include "support/error.h"
#include "support/text.h"

namespace hone::cli {

int64_t parse_count(const std::string& text, const std::string& flag) {
  const int64_t count = parse_integer(text).value_or(-1);
  if (count < 0) throw UsageError(R"({} takes a number from 0 up, not "{}")", flag, text);
  return count;
}

int64_t parse_id(const std::string& text, const std::string& of_what) {
  const std::optional<int64_t> id = parse_integer(text.starts_with('#') ? text.substr(1) : text);
  if (!id) throw UsageError(R"("{}" is not the number of {}; `hone history` lists them)", text, of_what);
  return *id;
}

}  // namespace hone::cli
