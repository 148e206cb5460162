#pragma once

#include <string>
#include <vector>

#include "measure/host_tensor.h"
#include "measure/loaded_program.h"
#include "measure/rules.h"

namespace hone {

using RawTensors = std::vector<std::string>;

// A buffer between two guard bands.
struct Guarded {
  Allocation whole;
  Span content;
};

// The tensors of one call of a candidate.
struct KernelCall {
  std::vector<Allocation> originals;  // of the inputs; the candidate never sees these
  std::vector<Guarded> tensors;       // the inputs, then the outputs; none until the call is staged

  [[nodiscard]] const Guarded& output(size_t index) const { return tensors.at(originals.size() + index); }
  [[nodiscard]] Bindings for_checker() const;  // the originals, then the outputs
};

// What an inspection finds in a buffer, as in hone/inspect.cuh.
enum BufferFinding { kWroteBefore = 1, kWroteAfter = 2, kChanged = 4, kNan = 8, kInfinite = 16 };

// A device with a problem's own plans on it.
struct ProblemDevice {
  Device& device;
  Rules rules;
  LoadedProgram& problem;
  Announce announce;

  [[nodiscard]] Guarded guarded(size_t bytes) const;
  [[nodiscard]] KernelCall upload(const RawTensors& inputs, const RawTensors& outputs = {}) const;
  [[nodiscard]] HostTensor download(const KernelCall& call, const Shape& shape, size_t output) const;
  [[nodiscard]] std::vector<HostTensor> download(const KernelCall& call, const Shape& shape) const;

  // Runs one of the problem's plans for each of the calls.
  void run(const PlanRequest& request, std::vector<Bindings> calls) const;

  // All the findings in buffers of one size. With `originals` it looks for changes, and else for values that are not
  // finite. With Element::other it looks only at the guard bands.
  [[nodiscard]] int inspect(Element element, const std::vector<Guarded>& buffers,
                            const std::vector<Span>& originals = {}) const;
};

}  // namespace hone
