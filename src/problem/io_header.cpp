#include "problem/io_header.h"

#include <fmt/core.h>

#include "support/text.h"

namespace hone {
namespace {

// Numbers come from the request in the order in which they are added, and so do buffers from the bindings.
class StructWriter {
 public:
  explicit StructWriter(const Contract& contract) {
    for (const std::string& dim : contract.dims) number("int", dim);
  }

  void number(std::string_view type, const std::string& name) {
    fields_ += fmt::format("  {} {};\n", type, name);
    const std::string read = type == "double" ? "__longlong_as_double" : fmt::format("static_cast<{}>", type);
    values_.push_back(fmt::format("{}(v[{}])", read, values_.size()));
  }

  void buffers(const std::vector<Tensor>& tensors, bool read_only) {
    for (const Tensor& tensor : tensors) field(read_only ? "Buffer<const " : "Buffer<", tensor);
  }

  // As a candidate sees them.
  void call(const Contract& contract) {
    for (const Tensor& input : contract.inputs) {
      if (input.is_inout()) {
        ++buffers_;  // its field is its output's
      } else {
        field(input.is_scalar() ? "ScalarInput<" : "Buffer<const ", input);
      }
    }
    for (const Tensor& output : contract.outputs)
      field("Buffer<", output, output.is_inout() ? "; an input that is updated in place" : "");
  }

  [[nodiscard]] std::string write(const std::string& name) const {
    return fmt::format(
        "struct {0} {{\n{1}\n  static constexpr int kBuffers = {2};\n"
        "  static {0} read(const int64_t* v) {{ return {{{3}}}; }}\n}};\n\n",
        name, fields_, buffers_, join(values_, ", "));
  }

 private:
  void field(std::string_view type_start, const Tensor& tensor, std::string_view remark = "") {
    fields_ += fmt::format("  hone::{}{}> {}{{{}}};", type_start, traits(tensor.element).cuda, tensor.name, buffers_++);
    const std::string sizes = replace_all(printable(join(tensor.dims, " x ")), "\n", " ");
    fields_ += sizes.empty() && remark.empty() ? "\n" : fmt::format("  // {}{}\n", sizes, remark);
  }

  std::string fields_;
  std::vector<std::string> values_;
  int buffers_ = 0;
};

}  // namespace

std::string name_for_checker(const Tensor& output) { return output.is_inout() ? output.name + "_after" : output.name; }

std::string make_io_header(const std::string& io, const Contract& contract) {
  StructWriter solve(contract);
  solve.call(contract);

  StructWriter generate(contract);
  generate.number("Family", "family");
  for (const std::string& parameter : contract.parameters) generate.number("double", parameter);
  generate.number("Accuracy", "accuracy");
  generate.buffers(contract.inputs, false);
  generate.buffers({{"seed", Element::u64}}, true);

  StructWriter check(contract);
  check.number("Accuracy", "accuracy");
  check.buffers(contract.inputs, true);
  for (const Tensor& output : contract.outputs)
    check.buffers({{name_for_checker(output), output.element, output.dims}}, true);
  check.buffers({{"residuals", Element::f64}}, false);

  return fmt::format(
      "// Made from problem.yaml.\n#pragma once\n\n#include <hone/steps.cuh>\n\n{}namespace hone::problem {{\n"
      "enum class Family {{ {} }};\nenum class Accuracy {{ {} }};\n\n{}{}}}\n",
      solve.write(io), join(contract.families, ", "), join(contract.accuracies, ", "), generate.write(io + "Case"),
      check.write(io + "Check"));
}

}  // namespace hone
