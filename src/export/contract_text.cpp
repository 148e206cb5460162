#include "export/contract_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "export/python_text.h"
#include "support/text.h"

namespace hone {
namespace {

std::string tensor_text(const Contract& contract, const Tensor& tensor, std::string_view kind) {
  std::string sizes;
  for (const Formula& dim : tensor.dims) {
    sizes += fmt::format("            Size({}, lambda d: {}),\n", python_string(dim),
                         python_expression(parse_formula(dim, contract.dims)));
  }
  const ElementTraits& element = traits(tensor.element);
  return fmt::format("        Tensor({}, torch.{}, {}, kind={}, dims=[\n{}        ]),\n", python_string(tensor.name),
                     element.torch, element.bytes, python_string(kind), sizes);
}

}  // namespace

std::string contract_text(const Problem& problem, const std::vector<std::string>& given) {
  const Contract& contract = problem.contract;
  std::string tensors;
  for (const Tensor& tensor : contract.inputs)
    tensors += tensor_text(contract, tensor, tensor.is_scalar() ? "scalar" : tensor.is_inout() ? "inout" : "input");
  for (const Tensor& tensor : contract.outputs) {
    const bool is_given = std::ranges::count(given, tensor.name) > 0;
    tensors += tensor_text(contract, tensor, tensor.is_inout() ? "updated" : is_given ? "given output" : "new output");
  }
  std::vector<std::string> choices, least, inferences;
  for (const auto& [dim, values] : contract.choices) choices.push_back(python_string(dim) + ": " + python_list(values));
  for (const auto& [dim, value] : contract.least) least.push_back(fmt::format("{}: {}", python_string(dim), value));
  for (const Inference& step : contract.inferences())
    inferences.push_back(fmt::format("({}, {}, {})", python_string(contract.dims[step.dim]), step.input, step.axis));
  return fmt::format(R"(Contract(
    dims={},
    batch_dim={},
    choices={{{}}},
    least={{{}}},
    tensors=[
{}    ],
    inferences=[{}],
)
)",
                     python_list(contract.dims), python_string(problem.batch_dim), join(choices, ", "),
                     join(least, ", "), tensors, join(inferences, ", "));
}

std::string python_type(const Contract& contract, const std::string& name) {
  if (std::ranges::count(contract.dims, name) > 0) return "int";
  const auto input = std::ranges::find(contract.inputs, name, &Tensor::name);
  if (input == contract.inputs.end() || !input->is_scalar()) return "torch.Tensor";
  return is_real(input->element) ? "float" : input->element == Element::boolean ? "bool" : "int";
}

}  // namespace hone
