// This stands in for the header of `qr`, since here there is only the strict tier.
#pragma once

#include <hone/plan.cuh>

constexpr int kTolerance = 0;
constexpr bool kStrict = true;
