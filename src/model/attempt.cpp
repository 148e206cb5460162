#include "model/attempt.h"

#include <algorithm>
#include <cmath>

namespace hone {

Usage& Usage::operator+=(const Usage& other) {
  input += other.input;
  cached += other.cached;
  output += other.output;
  reasoning += other.reasoning;
  usd += other.usd;
  return *this;
}

const Champion* champion_of(const std::vector<Champion>& champions, const Shape& shape) {
  const auto found = std::ranges::find(champions, shape, &Champion::shape);
  return found == champions.end() ? nullptr : &*found;
}

std::optional<double> worst_error(const std::vector<Champion>& champions) {
  std::optional<double> worst;
  for (const Champion& champion : champions) worst = std::max(worst, champion.error);
  return worst;
}

std::optional<Micros> score(const Bench& bench, const std::vector<Champion>& champions) {
  double logs = 0;
  int cases = 0;
  for (const BenchShape& entry : bench.shapes) {
    const Champion* champion = champion_of(champions, entry.shape);
    if (champion == nullptr) return std::nullopt;
    logs += entry.weight * std::log(champion->time.count());
    cases += entry.weight;
  }
  return Micros(std::exp(logs / cases));
}

}  // namespace hone
