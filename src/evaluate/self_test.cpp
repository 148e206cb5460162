#include "evaluate/self_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "judge/torch_reference.h"
#include "support/parallel.h"
#include "support/text.h"

namespace hone {
namespace {

// The general kernel's plan under another name, and then a step for each output.
constexpr const char* kWrapper = R"(#include <hone/memory.cuh>
#include <hone/plan.cuh>
#define hone_plan honest_plan
{source}
#undef hone_plan

__global__ void spoil_output(uint8_t* to, const uint8_t* from, int64_t bytes, int size, uint64_t keep, uint64_t flip) {{
  for (int64_t i = grid_thread(); i < bytes; i += grid_threads()) to[i] = (from[i] & keep) ^ flip >> i % size * 8;
}}

HONE_PLAN(Plan& plan, const {io}& io) {{
  honest_plan(plan, io);
{dims}{steps}}}
)";

// Each byte of an output becomes that of a tensor, masked by `keep` and flipped by its part of `flip`.
struct Change {
  size_t to = 0, from = 0;  // among the inputs and then the outputs
  uint64_t keep = 0, flip = 0;
};

struct Spoiling {
  std::string name;
  std::vector<Change> changes;
};

// A bit that changes a value by 2 to 3 percent, or by as little more as its type needs.
uint64_t low_bit(Element element) {
  const std::map<Element, int> bits{
      {Element::f64, 47}, {Element::f32, 18}, {Element::f16, 6}, {Element::bf16, 4}, {Element::f8, 2}};
  return uint64_t{1} << (is_real(element) ? bits.at(element) : 0);
}

const Tensor& tensor_at(const Contract& contract, size_t index) {
  return index < contract.inputs.size() ? contract.inputs[index] : contract.outputs.at(index - contract.inputs.size());
}

std::vector<Spoiling> spoilings(const Contract& contract) {
  Spoiling zeros{"zeros"}, nan{"NaN"}, input{"the input returned"}, off{"slightly off"};
  for (size_t to = contract.inputs.size(); const Tensor& output : contract.outputs) {
    zeros.changes.push_back({to, to, 0, 0});
    if (is_real(output.element)) nan.changes.push_back({to, to, 0, ~uint64_t{0}});
    const auto twin = std::ranges::find_if(contract.inputs, [&](const Tensor& other) {
      return other.element == output.element && other.dims == output.dims;
    });
    if (twin != contract.inputs.end())
      input.changes.push_back({to, static_cast<size_t>(twin - contract.inputs.begin()), 255, 0});
    off.changes.push_back({to, to, 255, low_bit(output.element)});
    ++to;
  }
  std::vector<Spoiling> all{zeros, nan, input, off};
  std::erase_if(all, [](const Spoiling& spoiling) { return spoiling.changes.empty(); });
  return all;
}

Candidate spoilt_kernel(const Problem& problem, const Spoiling& spoiling) {
  std::string dims;
  for (const std::string& dim : problem.contract.dims)
    dims += fmt::format("  [[maybe_unused]] const double {0} = io.{0};\n", dim);
  std::string steps;
  for (const Change& change : spoiling.changes) {
    const Tensor& to = tensor_at(problem.contract, change.to);
    std::string bytes = std::to_string(traits(to.element).bytes);
    for (const Formula& dim : to.dims) bytes += fmt::format(" * static_cast<int64_t>({} + 0.5)", dim);
    steps += fmt::format(
        "  plan.launch(kernel(\"spoil_output\"), {{.grid = 4, .block = 128}}, io.{}.as<uint8_t>(), "
        "io.{}.as<const uint8_t>(), {}, {}, uint64_t{{{}u}}, uint64_t{{{}u}});\n",
        to.name, tensor_at(problem.contract, change.from).name, bytes, traits(to.element).bytes, change.keep,
        change.flip);
  }
  return {fmt::format(fmt::runtime(kWrapper), fmt::arg("source", problem.general.candidate.source),
                      fmt::arg("io", problem.io), fmt::arg("dims", dims), fmt::arg("steps", steps)),
          problem.general.candidate.knobs};
}

std::vector<std::string> spoilt_tensors(const Contract& contract, std::vector<std::string> tensors,
                                        const Spoiling& spoiling) {
  for (const Change& change : spoiling.changes) {
    const size_t size = traits(tensor_at(contract, change.to).element).bytes;
    for (size_t i = 0; i < tensors[change.to].size(); ++i) {
      const uint64_t byte = static_cast<uint8_t>(tensors[change.from][i]);
      tensors[change.to][i] = static_cast<char>((byte & change.keep) ^ (change.flip >> (i % size * 8)));
    }
  }
  return tensors;
}

std::vector<Trial> test_reference(const Problem& problem, const TorchSource& source, bool emulated) {
  TorchReference reference(find_python(), problem.contract, source, !emulated);
  std::vector<Spoiling> ways = spoilings(problem.contract);
  ways.insert(ways.begin(), {"the reference"});
  std::vector<Case> cases = problem.small;
  for (const Shape& shape : shapes_of(problem.emulated))
    std::ranges::copy(problem.every_family(shape), std::back_inserter(cases));
  if (!emulated) std::ranges::copy(problem.benchmarks, std::back_inserter(cases));

  std::vector<Trial> trials;
  for (const Spoiling& way : ways) {
    trials.push_back(
        {way.name, way.changes.empty(), {Outcome::not_faster, fmt::format("it passes {} cases", cases.size())}});
  }
  for (const Case& input : cases) {
    std::vector<std::string> tensors = reference.generate(input, std::random_device()());
    std::ranges::move(reference.solve(input.shape, tensors), std::back_inserter(tensors));
    for (size_t i = 0; i < ways.size(); ++i) {
      if (trials[i].verdict.outcome == Outcome::wrong) continue;
      const double share = reference.share(input.shape, spoilt_tensors(problem.contract, tensors, ways[i]));
      if (share > 1)
        trials[i].verdict = {Outcome::wrong, fmt::format("{}: {:.3g} times the tolerance", to_string(input), share)};
    }
  }
  return trials;
}

}  // namespace

std::vector<Trial> self_test(const Problem& problem, LocalEvaluator& evaluator) {
  std::vector<Trial> trials;
  if (problem.torch) trials = test_reference(problem, *problem.torch, evaluator.device().emulated);
  if (problem.blank && problem.torch) return trials;
  if (!problem.torch && evaluator.device().emulated) evaluator.compile_problem_for_gpu();

  std::vector<Trial> kernels;
  std::vector<Candidate> candidates;
  for (const ShippedKernel& kernel : problem.starts) {
    kernels.push_back({kernel.file, true});
    candidates.push_back(kernel.candidate);
  }
  for (const Spoiling& spoiling : problem.torch ? std::vector<Spoiling>() : spoilings(problem.contract)) {
    kernels.push_back({spoiling.name});
    candidates.push_back(spoilt_kernel(problem, spoiling));
  }
  parallel_for(kernels.size(), evaluator.lanes(), [&](size_t i) {
    kernels[i].verdict = evaluator.judge(candidates[i], {.thorough = kernels[i].must_pass}, {});
  });
  // A kernel that is made for another card declines every shape.
  std::erase_if(kernels, [&](const Trial& trial) {
    return trial.must_pass && trial.name != problem.general.file && trial.verdict.outcome == Outcome::bad_plan &&
           contains(trial.verdict.detail, "declines every");
  });
  trials.insert(trials.begin(), kernels.begin(), kernels.end());
  return trials;
}

}  // namespace hone
