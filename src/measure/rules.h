#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/contract.h"
#include "core/verdict.h"

namespace hone {

// Whose code is about to run. If the worker hangs or dies, that is who did it.
enum class Party { hone, challenger, champion, waiting };

// `calls` is how many calls of a plan follow, each of which may take its time.
using Announce = std::function<void(Party party, const std::string& what, size_t calls)>;

// What a worker holds a candidate to.
struct Rules {
  Contract contract;
  std::string accuracy;
  size_t guard_bytes = 0;  // on each side of every buffer; a multiple of 256
  std::string batch_dim;
  bool propagates_nan = false;
  size_t memory_bytes = 0;  // that the emulator may take; 0 on a GPU

  [[nodiscard]] bool is_deterministic() const;

  // Why the shape's tensors are too large for that memory. Empty if they fit.
  [[nodiscard]] std::string lack_of_room(const Shape& shape) const;
};

size_t tensor_bytes(const Contract& contract, const Shape& shape);  // of the inputs and the outputs

struct Sample {
  Micros time{};  // of one call
  std::vector<Residual> residuals;
  std::optional<double> error;  // of a lossy problem

  [[nodiscard]] double worst() const;  // the largest share
};

// A sample in which every residual has this share.
Sample uniform_sample(const Contract& contract, double share, const std::string& detail = "");

// Throws a `wrong` Fault if a residual is over its bound.
void require_accuracy(const std::vector<Residual>& residuals);

}  // namespace hone
