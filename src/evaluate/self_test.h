#pragma once

#include "model/problem.h"

namespace hone {

// A candidate whose verdict is known in advance, if the problem's checker is any good.
struct Probe {
  std::string name;
  Candidate candidate;
  bool must_pass = false;
};

// The starting kernels, which must pass, and the general kernel with its outputs spoilt in several ways.
std::vector<Probe> probes_for(const Problem& problem);

}  // namespace hone
