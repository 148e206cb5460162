#pragma once

#include <hone/random.cuh>

// Uniform, from 0 up to 1.
inline float fraction(Random random) { return random.below(1 << 24) * 0x1p-24f; }
