#pragma once

#include <string>

namespace hone {

// Rewrites in one of a candidate's files what the emulator's macros cannot reach. Every line keeps its number.
//  - `extern __shared__ T name[];` becomes a name for the block's dynamic memory.
//  - `static __shared__` and `__shared__ alignas(n)` get an order of words that the host compiler takes.
//  - `__asm__ __volatile__` is spelt `asm volatile`.
//  - Unless the file knows of HONE_EMULATOR, `__CUDA_ARCH__` and its kind get the prefix HONE, under which the compiler
//    defines them. So the emulator takes the branches that a GPU takes, and CUDA's own headers still see a host.
//  - Where a loop may be waiting for volatile or atomic memory, it gives other threads turns.
std::string for_emulator(const std::string& source);

}  // namespace hone
