#include "export/package/package.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/includes.h"
#include "export/package/about.h"
#include "export/package/module_text.h"
#include "export/python_text.h"
#include "export/routes_text.h"
#include "export/runtime_text.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kLibrary = "libhone_torch.so";

constexpr const char* kProject = R"([build-system]
requires = ["setuptools>=70.1"]
build-backend = "setuptools.build_meta"

[project]
name = "{0}"
version = "0.1.0"
description = "CUDA kernels that hone has judged, as operators of PyTorch"
readme = "README.md"
requires-python = ">=3.10"
dependencies = ["torch>=2.10"]

[tool.setuptools.packages.find]
include = ["{0}", "{0}.*"]

[tool.setuptools.package-data]
"{0}" = ["**/*"]

[tool.setuptools.exclude-package-data]
"*" = ["*.pyc"]

[tool.distutils.bdist_wheel]
plat-name = "linux_x86_64"
)";

std::string read_library() {
  const fs::path built = own_executable().parent_path() / kLibrary;
  return read_bytes(fs::exists(built) ? built : data_root() / "bin" / kLibrary, 64 * kMiB);
}

void add_operator_files(std::map<std::string, std::string>& files, const std::string& folder,
                        const PackagedOperator& packaged) {
  const Problem& problem = packaged.problem;
  files[folder + "nvrtc.json"] =
      nlohmann::json{{"interface", interface_for_nvrtc(problem.headers)}, {"options", nvrtc_options()}}.dump(1) + "\n";
  for (size_t number = 0; const PackagedKernel& kernel : packaged.sweep.kernels) {
    const std::string own = fmt::format("{}{}/", folder, number++);
    const Candidate sources = with_full_includes(kernel.candidate);
    for (const auto& [name, text] : files_of(sources)) files[own + std::string(name)] = text;
    const std::vector<std::string>& images = kernel.build.program.images;
    for (size_t i = 0; i < images.size(); ++i) files[fmt::format("{}{}.cubin", own, i)] = images[i];
  }
  if (!problem.torch) return;
  for (const auto& [name, text] : problem.torch->modules) files[fmt::format("{}reference/{}.py", folder, name)] = text;
}

}  // namespace

std::string importable_name(const std::string& name) {
  const std::string word = replace_all(name, "-", "_");
  if (!is_identifier(word) || word.starts_with('_'))
    throw UsageError(R"(Python could not import "{}"; use a letter, and then letters, digits, _ and -)", name);
  return word == "about" || word == "torch" || word == "operators" ? word + "_" : python_name(word);
}

void require_backward_of(const Problem& forward, const Problem& backward) {
  const auto refuse = [&](const std::string& why) {
    throw UsageError("{} cannot be the backward pass of {}: {}", backward.name, forward.name, why);
  };
  const auto match = [&](const Tensor& own, const std::vector<Tensor>& among, const std::string& prefix) {
    const auto other = std::ranges::find_if(among, [&](const Tensor& x) { return prefix + x.name == own.name; });
    if (other == among.end()) return false;
    if (other->element != own.element || other->role != own.role || other->dims.size() != own.dims.size())
      refuse(fmt::format("its {} needs the type, the role and as many dims as {}", own.name, other->name));
    return true;
  };
  const Contract &from = forward.contract, &to = backward.contract;
  if (std::ranges::any_of(from.inputs, &Tensor::is_inout)) refuse("that writes in place");
  for (const Tensor& input : to.inputs) {
    if (!match(input, from.inputs, "") && !match(input, from.outputs, "") && !match(input, from.outputs, "grad_"))
      refuse(
          fmt::format("its input {} is neither a tensor of that problem nor grad_ and an output's name", input.name));
  }
  for (const Tensor& output : to.outputs) {
    if (!match(output, from.inputs, "grad_"))
      refuse(fmt::format("its output {} is not grad_ and the name of an input of that problem", output.name));
  }
  for (const Tensor& output : from.outputs) {
    if (is_real(output.element) && std::ranges::count(to.inputs, "grad_" + output.name, &Tensor::name) == 0)
      refuse(fmt::format("it lacks the input grad_{}", output.name));
  }
  for (const std::string& dim : to.arguments()) {
    if (std::ranges::count(from.dims, dim) == 0) refuse("nothing gives its dimension " + dim);
  }
}

std::map<std::string, std::string> package_files(const std::string& name,
                                                 const std::vector<PackagedOperator>& operators) {
  std::map<std::string, std::string> files{
      {"pyproject.toml", fmt::format(kProject, name)},     {"README.md", readme_text(name, operators)},
      {name + "/about.json", about_text(name, operators)}, {name + "/__init__.py", functions_text(operators)},
      {name + "/_problems.py", problems_text(operators)},  {name + "/_runtime/__init__.py", ""},
      {name + "/_runtime/" + kLibrary, read_library()}};
  for (const std::string& module :
       split("arguments cache contract cuda drop_in gradients kernels native nvrtc operators "
             "plan_format reference signature trace",
             ' '))
    files[fmt::format("{}/_runtime/{}.py", name, module)] = runtime_module(module);
  for (const PackagedOperator& each : operators)
    add_operator_files(files, fmt::format("{}/operators/{}/", name, importable_name(each.problem.name)), each);
  return files;
}

}  // namespace hone
