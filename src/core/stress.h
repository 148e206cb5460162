#pragma once

#include <string>
#include <vector>

#include "core/shape.h"

namespace hone {

// What the judge does to the inputs of a case, so that a kernel meets more than the problem's own. The first six alter
// the generator's random draws, and hone/judge/inputs.cuh has their numbers too. The last two are planted in the
// inputs.
enum class Stress { none, large, small, shifted, negative, ties, zeros, nan, infinity };

std::vector<Stress> every_stress();  // but none
std::string to_string(Stress stress);
std::vector<std::string> names_of(const std::vector<Stress>& stresses);

constexpr bool is_planted(Stress stress) { return stress == Stress::nan || stress == Stress::infinity; }

// A case carries its stress in the name of its family, as in "normal+large", so it is stored and shown like any other.
Case stressed(Case input, Stress stress);
Stress stress_of(const Case& input);
Case unstressed(Case input);

}  // namespace hone
