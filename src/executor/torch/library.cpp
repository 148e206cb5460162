// The functions of a package's shared library, which src/export/runtime/native.py calls under one lock. Each returns
// null, or why it failed. Nothing is ever freed, since the driver may be gone by the time that a process ends.
#include <fmt/format.h>

#include <array>

#include "core/outcome.h"
#include "executor/torch/operator.h"

namespace hone::torch {
namespace {

// A fixed array, so that a call can read it while another thread adds to it.
std::array<Operator*, 1024> operators{};
size_t operator_count = 0;

struct Route {
  Card& card;
  gpu::GpuCode code;
};

Card& card_of(int32_t device) {
  static auto& cards = *new std::map<int32_t, Card>;
  return cards.try_emplace(device, device).first->second;
}

// A new shape may come while some thread captures a CUDA graph, which otherwise forbids allocating and waiting.
class BesideCapture {
 public:
  BesideCapture() { gpu::driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  BesideCapture(const BesideCapture&) = delete;
  ~BesideCapture() { gpu::driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// A failure starts with a letter: P if the plan does not suit the card or the shape, else E.
template <typename Work>
const char* reported(const Work& work) {
  static std::string failure;
  try {
    work();
    return nullptr;
  } catch (const Fault& fault) {
    failure = (fault.outcome == Outcome::bad_plan ? "P" : "E") + std::string(fault.what());
  } catch (const std::exception& error) {
    failure = "E" + std::string(error.what());
  }
  return failure.c_str();
}

template <typename Work>
const char* reported_on(const Card& card, const Work& work) {
  return reported([&] {
    const OnCard on_card(card);
    const BesideCapture beside_capture;
    work();
  });
}

// A list travels as its length and then its values.
Words take_list(const int64_t*& words) {
  const int64_t* const first = words + 1;
  words = first + *words;
  return {first, words};
}

void call_operator(Value* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  const Operator* chosen = operators.at(stack[0]);
  if (chosen == nullptr) throw Error("the package has no operator {}", stack[0]);
  chosen->call(stack);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// `name` is defined as (int number, arguments...) -> (bool, outputs...). `slots` lists pairs of a kind and an element.
const char* hone_add_operator(const char* space, const char* name, const int64_t* slots, int64_t* number) {
  return reported([&] {
    const Words codes = take_list(slots);
    std::vector<Operator::Slot> read;
    for (size_t i = 0; i + 1 < codes.size(); i += 2)
      read.push_back({static_cast<Operator::Kind>(codes[i]), static_cast<Element>(codes[i + 1])});
    operators.at(operator_count) = new Operator(read);
    *number = static_cast<int64_t>(operator_count++);
    void* library = nullptr;
    if (shim().library_init_impl(space, "CUDA", "hone", 0, &library) != 0 ||
        shim().library_impl(library, name, call_operator, kInterfaceVersion) != 0)
      throw Error("PyTorch refused the operator {}::{}", space, name);
  });
}

const char* hone_open_route(int32_t device, const char* plan_image, size_t bytes, Route** route) {
  Card* card = nullptr;
  if (const char* failure = reported([&] { card = &card_of(device); })) return failure;
  return reported_on(*card, [&] { *route = new Route{*card, {card->info, {{{plan_image, bytes}}}}}; });
}

// The kernels that the plan names, a line each. Null if it declines.
const char* hone_name_kernels(Route* route, const int64_t* shape, const char** names) {
  return reported_on(route->card, [&] {
    static std::string lines;
    const Plan plan = decode_plan(route->code.plan(encode_request({Role::solve, take_list(shape)}, route->card.info)));
    lines = fmt::format("{}", fmt::join(plan.kernels(), "\n"));
    *names = plan.declined ? nullptr : lines.c_str();
  });
}

const char* hone_add_kernel(Route* route, const char* name, const char* symbol, const char* signature, bool waits,
                            const char* image, size_t bytes) {
  return reported([&] {
    route->code.add_kernel({{.name = name, .waits_for_previous_step = waits}, 0, symbol, signature}, {image, bytes});
  });
}

// `lists` are the call's key, the shape, and the sizes of `tensors` tensors.
const char* hone_learn_shape(int64_t number, Route* route, const int64_t* lists, size_t tensors, size_t* scratch) {
  return reported_on(route->card, [&] {
    const Words key = take_list(lists), shape = take_list(lists);
    std::vector<Words> sizes(tensors);
    for (Words& each : sizes) each = take_list(lists);
    *scratch = operators.at(static_cast<size_t>(number))->learn(key, route->card, route->code, shape, sizes);
  });
}
}
#pragma GCC visibility pop

}  // namespace hone::torch
