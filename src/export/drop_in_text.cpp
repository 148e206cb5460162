#include "export/drop_in_text.h"

#include <fmt/format.h>

#include "export/python_text.h"

namespace hone {
namespace {

constexpr const char* kPatch = R"(

def patch(model: torch.nn.Module) -> dict:
    """Lets the modules in `model` that these kernels were made for run them. Returns a DropIn for each, by its name."""
    return {0}patch_modules(model, {0}MODULES)
)";

constexpr const char* kModelNew = R"(

ORIGINAL = {source}


class ModelNew(names_in(ORIGINAL, "original.py")[{name}]):
    """The original class, with its arguments and its weights, and with the kernels in place."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        patch(self)
)";

}  // namespace

std::string module_kernels_text(const Problem& problem, bool has_backward, const std::string& shape_of,
                                const std::string& reference, const std::string& run) {
  const std::vector<Tensor>& inputs = problem.contract.inputs;
  std::vector<int64_t> written, scalars;
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].is_inout()) written.push_back(i);
    if (inputs[i].is_scalar()) scalars.push_back(i);
  }
  return fmt::format(R"(ModuleKernels(
        {},
        {},
        written={},
        scalars={},
        has_backward={},
        shape_of={},
        reference=lambda: {},
        run={},
    ))",
                     python_string(problem.module.name), python_list(problem.module.inputs), python_list(written),
                     python_list(scalars), has_backward ? "True" : "False", shape_of, reference, run);
}

std::string patch_text(const std::string& prefix) { return fmt::format(kPatch, prefix); }

std::string drop_in_text(const Problem& problem, const std::string& function) {
  const std::string kernels = module_kernels_text(problem, false, "lambda inputs: SOLVER.shape_with_kernel(inputs)",
                                                  R"(names_in(REFERENCE, "problem.py")["reference"])", function);
  std::string text =
      fmt::format("\n\nREFERENCE = {}\n\nMODULES = [\n    {},\n]\n{}",
                  python_long_string(problem.torch.value().modules.at("problem")), kernels, patch_text());
  if (problem.module.source.empty()) return text;
  return text + fmt::format(kModelNew, fmt::arg("source", python_long_string(problem.module.source)),
                            fmt::arg("name", python_string(problem.module.name)));
}

}  // namespace hone
