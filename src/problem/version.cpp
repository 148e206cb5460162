#include "problem/version.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "problem/torch_source.h"
#include "support/hash.h"
#include "support/text.h"

namespace hone {
namespace {

std::string spelled(const Formula& formula) { return replace_all(formula, " ", ""); }

std::string describe(const std::vector<Tensor>& tensors) {
  std::string text;
  for (const auto& [name, element, dims, role] : tensors) {
    text += fmt::format("{} {} [{}]\n", name, traits(element).name, spelled(join(dims, ";")));
    if (role != Tensor::Role::plain) text += fmt::format("role {}\n", static_cast<int>(role));
  }
  return text;
}

std::string describe(const std::vector<Case>& cases) {
  std::string text;
  for (const Case& input : cases)
    text += fmt::format("{} {} {}\n", to_string(input.shape), input.family, fmt::join(input.parameters, " "));
  return text;
}

std::vector<std::string> parts_of(const Contract& contract) {
  // This stops compiling when a field is added, so that none is left out.
  const auto& [dims, inputs, outputs, families, parameters, accuracies, residuals, flops, choices, least, lossy,
               deterministic] = contract;
  std::vector<std::string> parts{describe(inputs), describe(outputs), spelled(flops), lossy ? "lossy" : ""};
  for (const auto* names : {&dims, &families, &parameters, &accuracies, &residuals, &deterministic})
    parts.push_back(join(*names, " "));
  for (const auto& [dim, values] : choices) parts.push_back(fmt::format("{} {}", dim, fmt::join(values, " ")));
  for (const auto& [dim, value] : least) parts.push_back(fmt::format("{} from {}", dim, value));
  return parts;
}

}  // namespace

std::string version_of(const Problem& problem) {
  std::vector<std::string> parts = parts_of(problem.contract);
  parts.insert(parts.end(),
               {problem.io, problem.batch_dim, fmt::format("{}", fmt::join(problem.default_parameters, " ")),
                join(names_of(problem.stresses), " "), problem.propagates_nan ? "propagates_nan" : "",
                fingerprint(problem.checker)});
  for (const auto* cases : {&problem.benchmarks, &problem.emulated, &problem.small, &problem.tests})
    parts.push_back(describe(*cases));
  if (problem.torch) {
    for (const Tensor& output : problem.contract.outputs) {
      const Tolerance tolerance = problem.torch->tolerance_of(output);
      parts.push_back(fmt::format("{} {}", tolerance.rtol, tolerance.atol));
      if (tolerance.rms > 0) parts.push_back(fmt::format("rms {}", tolerance.rms));
    }
    for (const auto& [name, code] : code_in_use(*problem.torch)) parts.insert(parts.end(), {name, code});
  }
  return content_hash({parts.begin(), parts.end()}).substr(0, 12);
}

}  // namespace hone
