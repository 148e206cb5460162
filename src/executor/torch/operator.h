#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <span>

#include "executor/gpu_code.h"
#include "executor/torch/shim.h"

namespace hone::torch {

// A GPU, as PyTorch numbers them.
struct Card {
  explicit Card(int32_t number);

  int32_t index;
  DeviceInfo info;
  CUcontext context = nullptr;
  std::mutex blas_mutex;  // all threads and streams share one handle
  gpu::Blas blas;
};

// Makes a card's context the thread's for a while.
class OnCard {
 public:
  explicit OnCard(const Card& card);
  OnCard(const OnCard&) = delete;
  ~OnCard();

 private:
  CUcontext before_ = nullptr;
  bool switched_ = false;
};

// The device, then for each argument that is no scalar: a tensor's rank and sizes, or a dimension's value.
using CallKey = std::vector<int64_t>;

// Runs a problem's kernels at the shapes that it has been taught. Any thread may call it.
class Operator {
 public:
  enum class Kind { tensor, scalar, inout, dimension, output };

  struct Slot {
    Kind kind;
    Element element;
  };

  // The inputs, the dimensions that a caller names, and then the new outputs.
  explicit Operator(std::vector<Slot> slots);

  // Plans for the shape, and checks the plan. `sizes` has those of each tensor among the slots. Returns the bytes of
  // scratch that a call will take.
  size_t learn(CallKey key, Card& card, gpu::GpuCode& code, const Words& shape, const std::vector<Words>& sizes);

  // Takes the arguments from the stack, and leaves whether it has run, and the outputs. It does not run at a shape that
  // it has not learnt, on tensors that a kernel cannot take as they are, or without memory.
  void call(Value* stack) const;

 private:
  struct Layout {
    Words sizes, strides;
  };
  struct KnownShape {
    Card* card = nullptr;
    Schedule schedule;
    std::vector<gpu::BoundStep> steps;
    std::vector<Layout> outputs;
    Bindings buffers;  // with their sizes, and for scratch with offsets as addresses
    size_t tensors = 0;
    int64_t scratch_bytes = 0;
    Span workspace;  // of cuBLAS, within the scratch; empty without products
  };

  bool read_arguments(const Value* stack, CallKey& key, Bindings& call) const;
  [[nodiscard]] std::shared_ptr<const KnownShape> find(const CallKey& key) const;
  [[nodiscard]] bool writes_what_another_holds(const Bindings& call) const;
  bool run(const KnownShape& known, Bindings& call, std::vector<OwnedTensor>& outputs) const;

  std::vector<Slot> slots_;
  std::vector<int32_t> dtypes_;
  size_t arguments_ = 0;
  mutable std::shared_mutex mutex_;
  std::map<CallKey, std::shared_ptr<const KnownShape>> known_;
  std::deque<CallKey> order_;
};

}  // namespace hone::torch
