#include "executor/torch/operator.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "executor/schedule.h"

namespace hone::torch {
namespace {

using gpu::check;
using gpu::driver;
using Kind = Operator::Kind;

constexpr size_t kShapesKept = 4096;
constexpr uint64_t kAlignment = 256;                  // of every buffer that a kernel was judged on
constexpr size_t kWorkspaceBytes = size_t{32} << 20;  // what cuBLAS asks for on Hopper

bool is_given_tensor(const Operator::Slot& slot) { return slot.kind == Kind::tensor || slot.kind == Kind::inout; }

// Nothing if it does not fit.
std::optional<uint64_t> scalar_bits(Value value, Element element) {
  if (element == Element::f32) return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(value)));
  if (element == Element::boolean) return value & 1;
  const auto integer = std::bit_cast<int64_t>(value);
  return element == Element::i32 && !std::in_range<int32_t>(integer) ? std::nullopt : std::optional(value);
}

OwnedTensor allocate(const Words& sizes, const Words& strides, int32_t dtype, int32_t device) {
  Handle tensor = nullptr;
  shim().empty_strided(std::ssize(sizes), sizes.data(), strides.data(), dtype, shim().cuda, device, &tensor);
  return OwnedTensor(tensor);
}

// Asking to write would copy a tensor that is only copied on write.
uint64_t data_of(Handle tensor, bool writes = true) {
  uint64_t address = 0;
  (writes ? shim().get_data_ptr : shim().get_const_data_ptr)(tensor, &address);
  return address;
}

}  // namespace

Card::Card(int32_t number) : index(number), blas([] { return SharedLibrary({"libcublas.so.13", "libcublas.so.12"}); }) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, number), "finding the GPU");
  info = gpu::describe_card(device);
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "opening the GPU");
}

OnCard::OnCard(const Card& card) {
  check(driver().cuCtxGetCurrent(&before_), "finding the thread's context");
  switched_ = before_ != card.context;
  if (switched_) check(driver().cuCtxSetCurrent(card.context), "changing the thread's context");
}

OnCard::~OnCard() {
  if (switched_) driver().cuCtxSetCurrent(before_);
}

Operator::Operator(std::vector<Slot> slots) : slots_(std::move(slots)) {
  for (const Slot& slot : slots_) {
    dtypes_.push_back(shim().code(fmt::format("dtype_{}", traits(slot.element).torch)));
    arguments_ += slot.kind == Kind::output ? 0 : 1;
  }
}

size_t Operator::learn(CallKey key, Card& card, gpu::GpuCode& code, const Words& shape,
                       const std::vector<Words>& sizes) {
  const auto known = std::make_shared<KnownShape>(KnownShape{&card});
  std::vector<BufferLimit> limits, updated;
  for (auto size = sizes.begin(); const Slot& slot : slots_) {
    if (slot.kind == Kind::scalar) limits.push_back({0, true, slot.element});
    if (slot.kind == Kind::scalar || slot.kind == Kind::dimension) continue;
    Words strides(size->size());
    std::exclusive_scan(size->rbegin(), size->rend(), strides.rbegin(), int64_t{1}, std::multiplies());
    const size_t bytes = std::accumulate(size->begin(), size->end(), traits(slot.element).bytes, std::multiplies());
    limits.push_back({bytes, slot.kind != Kind::output});
    if (slot.kind == Kind::inout) updated.push_back({bytes, false});
    if (slot.kind == Kind::output) known->outputs.push_back({*size, strides});
    ++size;
  }
  limits.insert(limits.end(), updated.begin(), updated.end());
  known->schedule = make_schedule(card.info, code, {Role::solve, shape}, limits);
  const Plan& plan = known->schedule.plan;
  known->steps = code.bind(plan);
  for (const BufferLimit& limit : limits) known->buffers.push_back({0, limit.bytes});
  known->tensors = limits.size();

  const auto take = [&](size_t bytes) {
    const Span place{static_cast<uint64_t>(known->scratch_bytes), bytes};
    known->scratch_bytes += static_cast<int64_t>((bytes + kAlignment - 1) / kAlignment * kAlignment);
    return place;
  };
  for (const size_t bytes : plan.scratch_bytes) known->buffers.push_back(take(bytes));
  if (std::ranges::any_of(plan.steps, [](const Step& step) { return std::holds_alternative<Gemm>(step); })) {
    known->workspace = take(kWorkspaceBytes);
    const std::lock_guard lock(card.blas_mutex);
    card.blas.start();
  }

  const std::lock_guard lock(mutex_);
  if (known_.insert_or_assign(key, known).second) order_.push_back(std::move(key));
  if (order_.size() > kShapesKept) {
    known_.erase(order_.front());
    order_.pop_front();
  }
  return static_cast<size_t>(known->scratch_bytes);
}

bool Operator::read_arguments(const Value* stack, CallKey& key, Bindings& call) const {
  const Shim& api = shim();
  key.assign(1, -1);
  call.clear();
  for (size_t i = 0; i < arguments_; ++i) {
    if (slots_[i].kind == Kind::dimension) {
      key.push_back(std::bit_cast<int64_t>(stack[i]));
    } else if (slots_[i].kind == Kind::scalar) {
      const std::optional<uint64_t> bits = scalar_bits(stack[i], slots_[i].element);
      if (!bits) return false;
      call.push_back({*bits});
    } else {
      const auto tensor = std::bit_cast<Handle>(stack[i]);
      int32_t dtype = 0, device_type = 0, device = 0;
      bool is_contiguous = false;
      int64_t rank = 0;
      const int64_t* sizes = nullptr;
      api.get_device_type(tensor, &device_type);
      api.get_device_index(tensor, &device);
      api.get_dtype(tensor, &dtype);
      if (device_type != api.cuda || (key[0] >= 0 && key[0] != device) || dtype != dtypes_[i]) return false;
      api.is_contiguous(tensor, &is_contiguous);
      const bool writes = slots_[i].kind == Kind::inout;
      if (!is_contiguous || call.emplace_back(Span{data_of(tensor, writes)}).address % kAlignment != 0) return false;
      api.get_dim(tensor, &rank);
      api.get_sizes(tensor, &sizes);
      key[0] = device;
      key.push_back(rank);
      key.insert(key.end(), sizes, sizes + rank);
    }
  }
  return true;
}

std::shared_ptr<const Operator::KnownShape> Operator::find(const CallKey& key) const {
  const std::shared_lock lock(mutex_);
  const auto found = known_.find(key);
  return found == known_.end() ? nullptr : found->second;
}

bool Operator::writes_what_another_holds(const Bindings& call) const {
  for (size_t i = 0; i < call.size(); ++i) {
    for (size_t j = 0; slots_[i].kind == Kind::inout && j < call.size(); ++j) {
      const bool overlap =
          call[i].address < call[j].address + call[j].bytes && call[j].address < call[i].address + call[i].bytes;
      if (i != j && is_given_tensor(slots_[j]) && overlap) return true;
    }
  }
  return false;
}

// PyTorch lends the scratch again only to later work on the same stream, and keeps what a capture took for its graph.
bool Operator::run(const KnownShape& known, Bindings& call, std::vector<OwnedTensor>& outputs) const {
  const size_t inputs = call.size();
  for (size_t i = 0; i < inputs; ++i) call[i].bytes = known.buffers[i].bytes;
  if (writes_what_another_holds(call)) return false;
  Card& card = *known.card;
  for (const auto& [sizes, strides] : known.outputs) {
    const int32_t dtype = dtypes_[arguments_ + outputs.size()];
    if (!outputs.emplace_back(allocate(sizes, strides, dtype, card.index))) return false;
    call.push_back({data_of(outputs.back().get())});
  }
  for (size_t i = 0; i < inputs; ++i) {
    if (slots_[i].kind == Kind::inout) call.push_back(Span(call[i]));
  }
  OwnedTensor scratch;
  if (known.scratch_bytes > 0) scratch = allocate({known.scratch_bytes}, {1}, shim().byte, card.index);
  if (known.scratch_bytes > 0 && !scratch) return false;
  const uint64_t start = scratch ? data_of(scratch.get()) : 0;
  for (const Span& part : std::span(known.buffers).subspan(known.tensors)) call.push_back({start + part.address});

  CUstream stream = current_stream(card.index);
  const OnCard on_card(card);
  std::unique_lock blas_lock(card.blas_mutex, std::defer_lock);
  if (known.workspace.bytes > 0) {
    blas_lock.lock();
    card.blas.use(stream, {start + known.workspace.address, known.workspace.bytes});
  }
  for (const gpu::BoundStep& step : known.steps) gpu::ReadyStep(step, call, card.blas).enqueue(stream);
  return true;
}

void Operator::call(Value* stack) const {
  const Value* const arguments = stack + 1;
  std::vector<OwnedTensor> given, outputs;
  given.reserve(arguments_);
  for (size_t i = 0; i < arguments_; ++i) {
    if (is_given_tensor(slots_[i])) given.emplace_back(std::bit_cast<Handle>(arguments[i]));
  }
  thread_local CallKey key;
  thread_local Bindings call;
  const std::shared_ptr<const KnownShape> known = read_arguments(arguments, key, call) ? find(key) : nullptr;
  const bool has_run = known && run(*known, call, outputs);
  stack[0] = has_run ? 1 : 0;
  for (size_t i = 0; arguments_ + i < slots_.size(); ++i) {
    Handle output = has_run ? outputs[i].release() : nullptr;
    if (!has_run) shim().new_uninitialized_tensor(&output);
    stack[1 + i] = std::bit_cast<Value>(output);
  }
}

}  // namespace hone::torch
