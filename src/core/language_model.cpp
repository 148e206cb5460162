#include "core/language_model.h"

#include <algorithm>

namespace hone {

double cost_of(const Usage& usage, int64_t cache_written, const std::optional<Price>& price) {
  if (!price) return 0;
  const auto millions = [](int64_t tokens) { return static_cast<double>(std::max<int64_t>(tokens, 0)) / 1e6; };
  return millions(usage.input - usage.cached - cache_written) * price->input + millions(usage.cached) * price->cached +
         millions(cache_written) * price->cache_write + millions(usage.output) * price->output;
}

Price price_as_billed(const Price& price, const Usage& billed) {
  const double expected = std::max(cost_of(billed, 0, price), cost_of(billed, billed.input - billed.cached, price));
  if (billed.usd <= expected || billed.tokens() == 0) return price;
  // Where the price says nothing, the dearest output that providers sell costs eight times their input.
  const Price base = expected > 0 ? price : Price{1, 1, 1, 8};
  const double factor = billed.usd / (expected > 0 ? expected : cost_of(billed, 0, base));
  return {factor * base.input, factor * base.cached, factor * base.cache_write, factor * base.output};
}

}  // namespace hone
