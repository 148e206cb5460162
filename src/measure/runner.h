#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/kernel_call.h"

namespace hone {

// NaN in every float type, which max() and comparisons can swallow, and a huge finite number, which they cannot.
enum class Poison : uint8_t { nan = 0xFF, huge = 0x7B };

// A program, and who answers for it.
struct Subject {
  LoadedProgram& program;
  Party party;
};

// Calls that are ready to be made back to back. They share their scratch.
struct StagedCalls {
  const Schedule* schedule = nullptr;
  std::vector<KernelCall> calls;
  std::vector<Guarded> scratch;
  std::vector<Bindings> bindings;
};

// The candidate's side of a call: it gets copies of the inputs, poison in new outputs and scratch, and guard bands
// around all of them.
class KernelRunner {
 public:
  explicit KernelRunner(const ProblemDevice& on) : on_(on) {}

  // Without a wish, the poisons take turns.
  StagedCalls stage(Subject subject, const Case& input, std::vector<KernelCall> calls,
                    std::optional<Poison> poison = {});

  // Throws a Fault if the calls wrote outside a buffer or changed an input.
  void require_intact(Subject subject, const Case& input, const StagedCalls& staged) const;

  // One untimed call on the originals of `inputs`, with both of the above.
  KernelCall call(Subject subject, const Case& input, const KernelCall& inputs, std::optional<Poison> poison = {});

  // Makes that call again, with the other poison, and throws a Fault unless it gives the same bits.
  void require_same_bits(Subject subject, const Case& input, const KernelCall& first);

 private:
  const ProblemDevice& on_;
  Poison last_ = Poison::huge;
};

}  // namespace hone
