#include "model/language_model.h"

#include <algorithm>

namespace hone {

double cost_of(const Usage& usage, int64_t cache_written, const std::optional<Price>& price) {
  if (!price) return 0;
  const auto millions = [](int64_t tokens) { return static_cast<double>(std::max<int64_t>(tokens, 0)) / 1e6; };
  return millions(usage.input - usage.cached - cache_written) * price->input + millions(usage.cached) * price->cached +
         millions(cache_written) * price->cache_write + millions(usage.output) * price->output;
}

}  // namespace hone
