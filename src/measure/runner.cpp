#include "measure/runner.h"

#include <fmt/core.h>

#include "measure/requests.h"

namespace hone {
namespace {

uint64_t bits_of(std::string_view bytes) {
  uint64_t bits = 0;
  bytes.copy(reinterpret_cast<char*>(&bits), sizeof bits);
  return bits;
}

}  // namespace

StagedCalls KernelRunner::stage(Subject subject, const Case& input, std::vector<KernelCall> calls,
                                std::optional<Poison> poison) {
  const Contract& contract = on_.rules.contract;
  std::vector<BufferLimit> limits;
  for (const Tensor& tensor : contract.inputs)
    limits.push_back({contract.bytes(tensor, input.shape), true, tensor.is_scalar() ? tensor.element : Element::other});
  for (const Tensor& tensor : contract.outputs) limits.push_back({contract.bytes(tensor, input.shape), false});
  on_.announce(subject.party, to_string(input), calls.size());
  StagedCalls staged{&subject.program.schedule(solve_request(input.shape), limits), std::move(calls)};

  last_ = poison.value_or(last_ == Poison::nan ? Poison::huge : Poison::nan);
  for (const size_t bytes : staged.schedule->plan.scratch_bytes)
    on_.device.fill(staged.scratch.emplace_back(on_.guarded(bytes)).content, static_cast<uint8_t>(last_));
  for (KernelCall& each : staged.calls) {
    Bindings& bindings = staged.bindings.emplace_back();
    for (size_t i = 0; i < limits.size(); ++i) {
      const Span content = each.tensors.emplace_back(on_.guarded(limits[i].bytes)).content;
      if (i < each.originals.size()) {
        on_.device.copy(content, each.originals[i].span);
      } else {
        on_.device.fill(content, static_cast<uint8_t>(last_));
      }
      bindings.push_back(content);
    }
    for (size_t i = 0; i < contract.inputs.size(); ++i) {
      if (contract.inputs[i].is_scalar()) bindings[i] = {bits_of(on_.device.download(bindings[i])), 0};
      if (!contract.inputs[i].is_inout()) continue;
      bindings[i] = bindings[contract.buffer_of(i)];
      on_.device.copy(bindings[i], each.originals[i].span);
    }
    for (const Guarded& scratch : staged.scratch) bindings.push_back(scratch.content);
  }
  return staged;
}

void KernelRunner::require_intact(Subject subject, const Case& input, const StagedCalls& staged) const {
  const Contract& contract = on_.rules.contract;
  on_.announce(Party::hone, "inspecting " + to_string(input), staged.calls.size());
  std::vector<std::pair<std::string, int>> findings;
  for (const auto* tensors : {&contract.inputs, &contract.outputs}) {
    const bool is_input = tensors == &contract.inputs;
    for (const Tensor& tensor : *tensors) {
      std::vector<Guarded> buffers;
      std::vector<Span> originals;
      for (const KernelCall& each : staged.calls) {
        buffers.push_back(each.tensors[findings.size()]);
        if (is_input) originals.push_back(each.originals[findings.size()].span);
      }
      findings.emplace_back(tensor.name, on_.inspect(is_input ? tensor.element : Element::other, buffers, originals));
    }
  }
  for (size_t i = 0; i < staged.scratch.size(); ++i)
    findings.emplace_back(fmt::format("scratch buffer {}", i + 1), on_.inspect(Element::other, {staged.scratch[i]}));

  on_.announce(subject.party, to_string(input), 1);
  for (const auto& [name, found] : findings) {
    if ((found & kWroteBefore) != 0) throw Fault(Outcome::crashed, "it wrote before the start of " + name);
    if ((found & kWroteAfter) != 0) throw Fault(Outcome::crashed, "it wrote past the end of " + name);
    if ((found & kChanged) != 0) throw Fault(Outcome::wrong, "it changed its input " + name);
  }
}

KernelCall KernelRunner::call(Subject subject, const Case& input, const KernelCall& inputs,
                              std::optional<Poison> poison) {
  const StagedCalls staged = stage(subject, input, {{inputs.originals}}, poison);
  subject.program.module().run_poisoned(*staged.schedule, staged.bindings);
  require_intact(subject, input, staged);
  return staged.calls.front();
}

void KernelRunner::require_same_bits(Subject subject, const Case& input, const KernelCall& first) {
  const KernelCall second = call(subject, input, first);
  for (size_t i = 0; i < on_.rules.contract.outputs.size(); ++i) {
    if (on_.inspect(on_.rules.contract.outputs[i].element, {second.output(i)}, {first.output(i).content}) == 0)
      continue;
    throw Fault(
        Outcome::wrong,
        fmt::format("the {} tier demands the same bits from the same input, but {}", on_.rules.accuracy,
                    describe_changed_bits(on_.download(first, input.shape, i), on_.download(second, input.shape, i))));
  }
}

}  // namespace hone
