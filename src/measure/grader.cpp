#include "measure/grader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "executor/arguments.h"
#include "measure/requests.h"

namespace hone {
namespace {

constexpr double kBeyondAnyBound = std::numeric_limits<double>::infinity();
constexpr int64_t kMostColumns = 1 << 20;  // these two are as in hone/judge/columns.cuh
constexpr double kColumnKeys = 0x1p52;

std::mt19937_64 secret_source() {
  std::random_device entropy;
  std::seed_seq seed{entropy(), entropy(), entropy(), entropy()};
  return std::mt19937_64(seed);
}

template <typename T>
Span slot(const Allocation& array, size_t index, size_t count = 1) {
  return {array.span.address + index * count * sizeof(T), count * sizeof(T)};
}

double nan_as_infinite(double share) { return std::isnan(share) ? kBeyondAnyBound : std::max(share, 0.0); }

}  // namespace

Grader::Grader(const ProblemDevice& on, TorchReference* torch) : on_(on), torch_(torch), random_(secret_source()) {}

void Grader::repeat_seeds_of(const Case& input, int draw) {
  const std::string name = to_string(input) + std::string(static_cast<size_t>(draw), '+');
  std::seed_seq seed(name.begin(), name.end());
  random_.seed(seed);
}

std::vector<KernelCall> Grader::make_calls(const Case& input, size_t count) {
  const Contract& contract = on_.rules.contract;
  on_.announce(Party::hone, "making " + to_string(input), count);
  std::vector<KernelCall> calls(count);
  if (torch_ != nullptr) {
    for (KernelCall& call : calls) call = on_.upload(torch_->generate(input, random()));
    return calls;
  }

  std::vector<uint64_t> values(count);
  for (uint64_t& value : values) value = generator_seed(random(), stress_of(input));
  const Allocation seeds = on_.device.allocate(count * sizeof(uint64_t));
  on_.device.upload(seeds.span, as_text(values));
  std::vector<Bindings> bindings(count);
  for (size_t i = 0; i < count; ++i) {
    for (const Tensor& tensor : contract.inputs) {
      calls[i].originals.push_back(on_.device.allocate(contract.bytes(tensor, input.shape)));
      bindings[i].push_back(calls[i].originals.back().span);
    }
    bindings[i].push_back(slot<uint64_t>(seeds, i));
  }
  on_.run(generate_request(contract, input, on_.rules.accuracy), std::move(bindings));
  return calls;
}

Sample Grader::grade(const Shape& shape, const std::vector<KernelCall>& calls) {
  on_.announce(Party::hone, "checking " + to_string(shape), calls.size());
  Sample worst = uniform_sample(on_.rules.contract, 0);
  for (const Sample& sample : torch_ != nullptr ? ask_torch(shape, calls) : ask_checker(shape, calls)) {
    for (size_t i = 0; i < worst.residuals.size(); ++i) {
      if (sample.residuals[i].share > worst.residuals[i].share) worst.residuals[i] = sample.residuals[i];
    }
    worst.error = std::max(worst.error, sample.error);
  }
  return worst;
}

std::vector<Sample> Grader::ask_torch(const Shape& shape, const std::vector<KernelCall>& calls) {
  std::vector<Sample> samples;
  for (const KernelCall& call : calls) {
    RawTensors tensors;
    for (const Span& span : call.for_checker()) tensors.push_back(on_.device.download(span));
    samples.push_back({.residuals = {torch_->grade(shape, std::move(tensors))}});
  }
  return samples;
}

std::vector<Sample> Grader::ask_checker(const Shape& shape, const std::vector<KernelCall>& calls) {
  const Contract& contract = on_.rules.contract;
  int findings = 0;
  for (size_t i = 0; i < contract.outputs.size(); ++i) {
    std::vector<Guarded> buffers;
    for (const KernelCall& call : calls) buffers.push_back(call.output(i));
    if (is_real(contract.outputs[i].element)) findings |= on_.inspect(contract.outputs[i].element, buffers);
  }
  for (size_t i = 0; findings != 0 && i < calls.size(); ++i) {
    if (const auto stray = stray_values(shape, calls[i])) return {uniform_sample(contract, kBeyondAnyBound, *stray)};
  }
  return run_checker(shape, calls);
}

// A checker's max() and comparisons can swallow a NaN, and so an infinity from which they have made one. So NaN is
// never left to the checker, and it is believed about infinities only if it refuses them with the other sign.
std::optional<std::string> Grader::stray_values(const Shape& shape, const KernelCall& call) {
  for (size_t i = 0; i < on_.rules.contract.outputs.size(); ++i) {
    const int findings = on_.inspect(on_.rules.contract.outputs[i].element, {call.output(i)});
    if (findings == 0) continue;
    HostTensor output = on_.download(call, shape, i);
    if ((findings & kNan) != 0) return describe_non_finite(output);
    if (const Sample sample = run_checker(shape, {call}).front(); sample.worst() > 1) {
      // These infinities may be right, and something else wrong.
      const auto placed = std::ranges::find_if(sample.residuals, [](const Residual& x) { return !x.detail.empty(); });
      return placed != sample.residuals.end() ? placed->detail : describe_non_finite(output);
    }
    output.flip_infinities();
    KernelCall flipped = call;
    flipped.tensors[call.originals.size() + i] = on_.guarded(output.bytes.size());
    on_.device.upload(flipped.output(i).content, output.bytes);
    if (run_checker(shape, {flipped}).front().worst() <= 1) return describe_non_finite(output);
  }
  return std::nullopt;
}

std::vector<Sample> Grader::run_checker(const Shape& shape, const std::vector<KernelCall>& calls) {
  const Contract& contract = on_.rules.contract;
  std::vector<double> words(calls.size() * kCheckerWords);
  const Allocation buffer = on_.device.allocate(words.size() * sizeof(double));
  std::vector<Bindings> bindings;
  for (size_t i = 0; i < calls.size(); ++i) {
    // A residual that the checker leaves out fails.
    std::fill_n(&words[i * kCheckerWords], kCheckerRow, std::numeric_limits<double>::quiet_NaN());
    bindings.emplace_back(calls[i].for_checker()).push_back(slot<double>(buffer, i, kCheckerWords));
  }
  on_.device.upload(buffer.span, as_text(words));
  on_.run(check_request(contract, shape, on_.rules.accuracy), std::move(bindings));
  words = from_text<double>(on_.device.download(buffer.span));

  std::vector<Sample> samples(calls.size());
  bool described = false;
  for (size_t i = 0; i < calls.size(); ++i) {
    const double* word = &words[i * kCheckerWords];
    for (const std::string& name : contract.residuals) {
      Residual& residual = samples[i].residuals.emplace_back(Residual{name, nan_as_infinite(*word)});
      if (residual.share > 1) residual.detail = describe_mismatch(shape, calls[i], word);
      described = described || residual.share > 1;
      ++word;
    }
    if (contract.lossy) samples[i].error = nan_as_infinite(*word);
    if (described) return {samples[i]};  // one wrong call says enough
  }
  return samples;
}

// A kernel of the checker does not know its output's name, so that is the output which holds the value at the place.
std::string Grader::describe_mismatch(const Shape& shape, const KernelCall& call, const double* residual) {
  if (const double columns = residual[5 * kCheckerRow]; columns > 0) {
    const auto first = static_cast<int64_t>(kColumnKeys - residual[6 * kCheckerRow]);
    return fmt::format("first in column {} of matrix {}, and in {:.0f} columns in all", first % kMostColumns,
                       first / kMostColumns, columns);
  }
  const double count = residual[kCheckerRow], found = residual[3 * kCheckerRow], wanted = residual[4 * kCheckerRow];
  if (count == 0) return "";
  const auto index = static_cast<size_t>(residual[2 * kCheckerRow]);
  for (const HostTensor& output : on_.download(call, shape)) {
    if (index >= output.count() || output.at(index) != found) continue;
    return fmt::format("{} is {:.7g} where {:.7g} is wanted; {:.0f} of {} elements are wrong", output.place(index),
                       found, wanted, count, output.count());
  }
  return "";
}

}  // namespace hone
