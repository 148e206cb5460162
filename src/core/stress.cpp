#include "core/stress.h"

#include <algorithm>
#include <array>

namespace hone {
namespace {

constexpr std::array kNames{"none", "large", "small", "shifted", "negative", "ties", "zeros", "nan", "infinity"};

}  // namespace

std::vector<Stress> every_stress() {
  std::vector<Stress> stresses;
  for (size_t i = 1; i < kNames.size(); ++i) stresses.push_back(static_cast<Stress>(i));
  return stresses;
}

std::string to_string(Stress stress) { return kNames.at(static_cast<size_t>(stress)); }

std::vector<std::string> names_of(const std::vector<Stress>& stresses) {
  std::vector<std::string> names;
  for (const Stress stress : stresses) names.push_back(to_string(stress));
  return names;
}

Case stressed(Case input, Stress stress) {
  input.family += "+" + to_string(stress);
  return input;
}

Stress stress_of(const Case& input) {
  for (const Stress stress : every_stress()) {
    if (input.family.ends_with("+" + to_string(stress))) return stress;
  }
  return Stress::none;
}

Case unstressed(Case input) {
  input.family.resize(std::min(input.family.size(), input.family.find('+')));
  return input;
}

}  // namespace hone
