#include "evaluate/protocol.h"

#include <nlohmann/json.hpp>

using nlohmann::json;

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  // Wrapped in an array, so that an empty value and no value stay apart.
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json::array({json(*value)}) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>(in.at(0).get<T>());
  }
};

template <typename Period>
struct nlohmann::adl_serializer<std::chrono::duration<double, Period>> {
  using Duration = std::chrono::duration<double, Period>;
  static void to_json(json& out, const Duration& value) { out = value.count(); }
  static void from_json(const json& in, Duration& value) { value = Duration(in.get<double>()); }
};

namespace hone {

// Images and tensors are not here: they travel as further parts of the message.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, dims)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Case, shape, family, parameters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tensor, name, element, dims)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contract, dims, inputs, outputs, families, parameters, accuracies, residuals, flops,
                                   choices, lossy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TorchSource, modules, rtol, atol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interpreter, program, environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rules, contract, accuracy, guard_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limits, compile, run, memory_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, card, emulated, measure_ceilings, limits, rules, sanitize, torch, python)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelUsage, name, registers, spill_bytes, stack_bytes, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompiledKernel, usage, image, symbol, signature_symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanRequest, role, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, verb, party, program, champion, problem, plans, cases, stage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, name, driver, emulated, capability, multiprocessors, shared_bytes,
                                   l2_bytes, memory_bytes, bytes_per_second, flops_per_second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Residual, name, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, median, low, high, samples, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseResult, input, residuals, timing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Speedup, estimate, low, high, pairs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepTime::Call, index, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepTime, name, calls, total, each)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapeResult, shape, time, speedup, binary, clock_mhz, steps, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RaceResult, won, cases, shape, forfeit, disturbed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, outcome, detail, log, transient)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Announcement, party, what)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, announcement, failure, device, surveys, cases, race)

namespace {

using Blobs = std::vector<std::string>;

// MessagePack rather than JSON text, because a residual can be infinite.
Message pack(const json& fields, std::initializer_list<const Blobs*> groups) {
  Message message(1);
  json counts = json::array();
  for (const Blobs* group : groups) {
    counts.push_back(group->size());
    message.insert(message.end(), group->begin(), group->end());
  }
  json::to_msgpack(json::array({fields, counts}), message.front());
  return message;
}

void take_blobs(Message& message, const json& packed, std::initializer_list<Blobs*> groups) {
  size_t part = 1;
  size_t index = 0;
  for (Blobs* group : groups) {
    for (auto left = packed.at(1).at(index++).get<size_t>(); left > 0; --left)
      group->push_back(std::move(message.at(part++)));
  }
}

}  // namespace

Message encode(const Setup& setup) { return pack(setup, {}); }
Message encode(const Reply& reply) { return pack(reply, {&reply.tensors}); }

Message encode(const Request& request) {
  const Blobs none;
  return pack(request, {&request.program.images, request.champion ? &request.champion->images : &none,
                        &request.problem.images, &request.tensors});
}

Setup decode_setup(const Message& message) { return json::from_msgpack(message.at(0)).at(0); }

Request decode_request(Message message) {
  const json packed = json::from_msgpack(message.at(0));
  Request request = packed.at(0);
  Blobs none;
  take_blobs(message, packed,
             {&request.program.images, request.champion ? &request.champion->images : &none, &request.problem.images,
              &request.tensors});
  return request;
}

Reply decode_reply(Message message) {
  const json packed = json::from_msgpack(message.at(0));
  Reply reply = packed.at(0);
  take_blobs(message, packed, {&reply.tensors});
  return reply;
}

}  // namespace hone
