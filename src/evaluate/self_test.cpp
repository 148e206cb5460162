#include "evaluate/self_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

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

// A bit that changes a value by 2 to 3 percent, or by as little more as its type needs.
uint64_t low_bit(Element element) {
  const std::map<Element, int> bits{
      {Element::f64, 47}, {Element::f32, 18}, {Element::f16, 6}, {Element::bf16, 4}, {Element::f8, 2}};
  return uint64_t{1} << (is_real(element) ? bits.at(element) : 0);
}

// Each byte of `to` becomes that of `from`, masked by `keep` and flipped by its part of `flip`.
std::string step(const Tensor& to, const Tensor& from, uint64_t keep, uint64_t flip) {
  std::string bytes = std::to_string(traits(to.element).bytes);
  for (const Formula& dim : to.dims) bytes += fmt::format(" * static_cast<int64_t>({})", dim);
  return fmt::format(
      "  plan.launch(kernel(\"spoil_output\"), {{.grid = 4, .block = 128}}, io.{}.as<uint8_t>(), "
      "io.{}.as<{}uint8_t>(), {}, {}, "
      "uint64_t{{{}u}}, uint64_t{{{}u}});\n",
      to.name, from.name, &to == &from ? "" : "const ", bytes, traits(to.element).bytes, keep, flip);
}

}  // namespace

std::vector<Probe> probes_for(const Problem& problem) {
  const Contract& contract = problem.contract;
  std::vector<Probe> probes;
  for (const ShippedKernel& kernel : problem.starts) probes.push_back({kernel.file, kernel.candidate, true});

  std::string dims;
  for (const std::string& dim : contract.dims)
    dims += fmt::format("  [[maybe_unused]] const double {0} = io.{0};\n", dim);
  const auto add = [&](const std::string& name, const std::function<std::string(const Tensor&)>& spoil) {
    std::string steps;
    for (const Tensor& output : contract.outputs) steps += spoil(output);
    if (steps.empty()) return;
    const std::string source =
        fmt::format(fmt::runtime(kWrapper), fmt::arg("source", problem.general.candidate.source),
                    fmt::arg("io", problem.io), fmt::arg("dims", dims), fmt::arg("steps", steps));
    probes.push_back({name, {source, problem.general.candidate.knobs}});
  };
  add("zeros", [](const Tensor& output) { return step(output, output, 0, 0); });
  add("NaN", [](const Tensor& output) { return is_real(output.element) ? step(output, output, 0, ~uint64_t{0}) : ""; });
  add("the input returned", [&](const Tensor& output) {
    const auto twin = std::ranges::find_if(contract.inputs, [&](const Tensor& input) {
      return input.element == output.element && input.dims == output.dims;
    });
    return twin == contract.inputs.end() ? "" : step(output, *twin, 255, 0);
  });
  add("slightly off", [](const Tensor& output) { return step(output, output, 255, low_bit(output.element)); });
  return probes;
}

}  // namespace hone
