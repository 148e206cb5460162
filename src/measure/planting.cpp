#include "measure/planting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace hone {
namespace {

constexpr size_t kMostPlants = 32;

bool any_element(const std::vector<HostTensor>& tensors, const std::function<bool(size_t tensor, size_t index)>& test) {
  for (size_t tensor = 0; tensor < tensors.size(); ++tensor) {
    for (size_t i = 0, count = tensors[tensor].count(); i < count; ++i) {
      if (test(tensor, i)) return true;
    }
  }
  return false;
}

}  // namespace

PlantedInputs::PlantedInputs(const ProblemDevice& on, Grader& grader, Case input)
    : on_(on), grader_(grader), input_(std::move(input)) {
  const Contract& contract = on_.rules.contract;
  const auto by_member = [&](const Tensor& tensor) { return is_by_member(tensor); };
  if (std::ranges::all_of(contract.outputs, by_member) &&
      std::ranges::any_of(contract.inputs, [&](const Tensor& x) { return is_real(x.element) && by_member(x); })) {
    members_ = contract.sizes(contract.outputs.front(), input_.shape).front();
  }
  std::vector<KernelCall> calls = grader_.make_calls(unstressed(input_), 2);
  planted_ = calls[0];
  fresh_ = calls[1];
  std::vector<size_t> targets;
  for (size_t i = 0; i < contract.inputs.size(); ++i) {
    if (members_ > 1 && !by_member(contract.inputs[i])) {
      fresh_.originals[i] = planted_.originals[i];
    } else if (is_real(contract.inputs[i].element) && !contract.inputs[i].is_scalar()) {
      targets.push_back(i);
    }
  }

  std::vector<size_t> order(members_);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937_64(grader_.random()));
  order.resize(std::min(kMostPlants, (members_ + 1) / 2));
  for (size_t turn = grader_.random() % targets.size(); const size_t member : order)
    plant(member, targets[turn++ % targets.size()]);
}

bool PlantedInputs::is_by_member(const Tensor& tensor) const {
  return !tensor.dims.empty() && tensor.dims.front() == on_.rules.batch_dim;
}

Span PlantedInputs::part(Span tensor, size_t member) const {
  const size_t bytes = tensor.bytes / members_;
  return {tensor.address + member * bytes, bytes};
}

void PlantedInputs::plant(size_t member, size_t input) {
  const Tensor& tensor = on_.rules.contract.inputs[input];
  const std::string value = non_finite_bytes(tensor.element, stress_of(input_) == Stress::infinity);
  const Span whole = planted_.originals[input].span;
  // Kernels skip what looks empty, and the maximum that tells them so drops a NaN.
  if (plants_.size() % 2 == 1) on_.device.fill(part(whole, member), 0);
  const size_t each = whole.bytes / members_ / value.size(), index = member * each + grader_.random() % each;
  const Span target{whole.address + index * value.size(), value.size()};
  plants_.push_back({member, HostTensor{tensor, on_.rules.contract.sizes(tensor, input_.shape)}.place(index), input,
                     index * value.size(), on_.device.download(target)});
  on_.device.upload(target, value);
}

std::vector<HostTensor> PlantedInputs::result_of(const KernelCall& call, size_t member) const {
  std::vector<HostTensor> result;
  for (const Tensor& output : on_.rules.contract.outputs)
    result.push_back({output, {}, on_.device.download(part(call.output(result.size()).content, member))});
  return result;
}

KernelCall PlantedInputs::without_plants() const {
  KernelCall call;
  for (const Allocation& input : planted_.originals)
    on_.device.copy(call.originals.emplace_back(on_.device.allocate(input.span.bytes)).span, input.span);
  for (const Plant& each : plants_)
    on_.device.upload({call.originals[each.input].span.address + each.offset, each.replaced.size()}, each.replaced);
  return call;
}

Sample PlantedInputs::check(KernelRunner& runner, Subject subject) {
  const Contract& contract = on_.rules.contract;
  const std::string value = to_string(stress_of(input_));
  const KernelCall call =
      runner.call(subject, input_, planted_, Poison::huge);  // so that writing nothing shows nothing
  on_.announce(Party::hone, "searching " + to_string(input_), 1);
  std::optional<KernelCall> plain;
  for (const Plant& each : plants_) {
    const std::vector<HostTensor> result = result_of(call, each.member);
    if (any_element(result, [&](size_t output, size_t i) { return std::isnan(result[output].at(i)); })) continue;

    // An infinity shows nothing where the result has one in any case, as that of a masked row does.
    if (!plain) plain = runner.call(subject, input_, without_plants());
    on_.announce(Party::hone, "searching " + to_string(input_), 1);
    const std::vector<HostTensor> usual = result_of(*plain, each.member);
    const auto is_new = [&](size_t output, size_t i) {
      return std::isinf(result[output].at(i)) && result[output].at(i) != usual[output].at(i);
    };
    if (any_element(result, is_new)) continue;
    return uniform_sample(
        contract, INFINITY,
        fmt::format("{} is {}, which must show, but leaves no NaN or infinity in its result", each.place, value));
  }
  if (members_ == 1) return uniform_sample(contract, 0);

  // A checker takes only finite data. So it gets the other members from that call, and the rest from one on such data.
  const KernelCall mixed = runner.call(subject, input_, fresh_);
  KernelCall graded = mixed;
  for (size_t i = 0; i < mixed.tensors.size(); ++i) {
    const bool is_input = i < contract.inputs.size();
    if (is_input && !is_by_member(contract.inputs[i])) continue;
    const Guarded buffer = graded.tensors[i] = on_.guarded(mixed.tensors[i].content.bytes);
    if (is_input) graded.originals[i] = {buffer.content, buffer.whole.owner};
    on_.device.copy(buffer.content, call.for_checker()[i]);
    for (const Plant& each : plants_)
      on_.device.copy(part(buffer.content, each.member), part(mixed.for_checker()[i], each.member));
  }
  Sample sample = grader_.grade(input_.shape, {graded});
  for (Residual& residual : sample.residuals) {
    residual.detail = fmt::format("{} is {}, which must leave the other members of the batch right{}{}",
                                  plants_.front().place, value, residual.detail.empty() ? "" : ": ", residual.detail);
  }
  return sample;
}

}  // namespace hone
