#include "measure/kernel_call.h"

#include "executor/arguments.h"
#include "measure/requests.h"

namespace hone {
namespace {

constexpr uint8_t kGuardByte = 0xFF;

}  // namespace

Bindings KernelCall::for_checker() const {
  Bindings spans;
  for (size_t i = 0; i < tensors.size(); ++i)
    spans.push_back(i < originals.size() ? originals[i].span : tensors[i].content);
  return spans;
}

Guarded ProblemDevice::guarded(size_t bytes) const {
  const size_t guard = rules.guard_bytes;
  Guarded buffer{device.allocate(bytes + 2 * guard)};
  buffer.content = {buffer.whole.span.address + guard, bytes};
  device.fill({buffer.whole.span.address, guard}, kGuardByte);
  device.fill({buffer.content.address + bytes, guard}, kGuardByte);
  return buffer;
}

KernelCall ProblemDevice::upload(const RawTensors& inputs, const RawTensors& outputs) const {
  KernelCall call;
  for (const std::string& input : inputs)
    device.upload(call.originals.emplace_back(device.allocate(input.size())).span, input);
  if (!outputs.empty()) call.tensors.resize(inputs.size());
  for (const std::string& output : outputs)
    device.upload(call.tensors.emplace_back(guarded(output.size())).content, output);
  return call;
}

HostTensor ProblemDevice::download(const KernelCall& call, const Shape& shape, size_t output) const {
  const Tensor& tensor = rules.contract.outputs.at(output);
  return {tensor, rules.contract.sizes(tensor, shape), device.download(call.output(output).content)};
}

std::vector<HostTensor> ProblemDevice::download(const KernelCall& call, const Shape& shape) const {
  std::vector<HostTensor> outputs;
  for (size_t i = 0; i < rules.contract.outputs.size(); ++i) outputs.push_back(download(call, shape, i));
  return outputs;
}

void ProblemDevice::run(const PlanRequest& request, std::vector<Bindings> calls) const {
  std::vector<BufferLimit> limits;
  for (const Span& span : calls.front()) limits.push_back({span.bytes, false});
  const Schedule& schedule = problem.schedule(request, limits);
  std::vector<Allocation> scratch;
  for (const size_t bytes : schedule.plan.scratch_bytes) {
    const Span span = scratch.emplace_back(device.allocate(bytes)).span;
    for (Bindings& call : calls) call.push_back(span);
  }
  problem.module().run(schedule, calls, false);
}

int ProblemDevice::inspect(Element element, const std::vector<Guarded>& buffers,
                           const std::vector<Span>& originals) const {
  const Allocation findings = device.allocate(sizeof(int));
  device.fill(findings.span, 0);
  std::vector<Bindings> calls;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Span whole = buffers[i].whole.span;
    calls.push_back({whole, originals.empty() ? Span{whole.address, 0} : originals[i], findings.span});
  }
  run(inspect_request(element, buffers.front().content.bytes, rules.guard_bytes, !originals.empty()), std::move(calls));
  return from_text<int>(device.download(findings.span)).at(0);
}

}  // namespace hone
