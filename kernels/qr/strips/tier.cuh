// The accuracy tier that the kernel is built for.
#pragma once

#include <hone/plan.cuh>

HONE_KNOB(kTolerance, 20, {0, 20});  // the board tier's bound in units of n eps |A|, or 0 for the strict tier

constexpr bool kStrict = kTolerance == 0;
