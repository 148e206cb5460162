#pragma once

#include "compile/compiler.h"

namespace hone {

// Compiles a small file as a candidate would be compiled: in the sandbox, with NVRTC and for an emulated target with
// g++ too, but past the cache. Throws Error with the cause.
void try_compiling(const Target& target, const Limits& limits);

}  // namespace hone
