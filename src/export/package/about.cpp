#include "export/package/about.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "export/package/module_text.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

using About = nlohmann::ordered_json;

size_t kernel_number(const Sweep& sweep, const Route& route) {
  return static_cast<size_t>(std::ranges::find(sweep.kernels, route.candidate, &PackagedKernel::candidate) -
                             sweep.kernels.begin());
}

// To be run in the folder that holds the package.
std::string judge_again(const std::string& name, const PackagedOperator& packaged, size_t number) {
  std::string line =
      fmt::format("hone try {}/operators/{}/{}/candidate.cu --alone --problem {} --accuracy {}", name,
                  importable_name(packaged.problem.name), number, packaged.problem.name, packaged.accuracy);
  for (const auto& [knob, value] : packaged.sweep.kernels[number].candidate.knobs)
    line += fmt::format(" --knob {}={}", knob, value);
  return line;
}

About kernel_json(const Build& build) {
  About kernel{{"knobs", build.candidate.knobs}, {"headers", About::array()}, {"compiled", About::object()}};
  for (const std::string& header : std::views::keys(build.candidate.headers)) kernel["headers"].push_back(header);
  for (const CompiledKernel& each : build.program.kernels) {
    kernel["compiled"][each.usage.name] = {{"image", fmt::format("{}.cubin", each.image)},
                                           {"symbol", each.symbol},
                                           {"signature", each.signature_symbol},
                                           {"waits", each.usage.waits_for_previous_step}};
  }
  return kernel;
}

// What the reference gets besides the tensors and the dimensions.
About reference_json(const Problem& problem) {
  if (!problem.torch) return nullptr;
  About values{{"family", problem.contract.families.front()}};
  for (size_t i = 0; i < problem.default_parameters.size(); ++i)
    values[problem.contract.parameters[i]] = problem.default_parameters[i];
  return values;
}

About operator_json(const std::string& name, const PackagedOperator& packaged) {
  const auto& [problem, backward, accuracy, device, compiler, request, sweep] = packaged;
  About about{{"title", problem.title},
              {"problem", problem.name},
              {"problem_version", problem.version},
              {"accuracy", accuracy},
              {"namespace", name},
              {"parameters", parameter_names(problem.contract)},
              {"reference", reference_json(problem)},
              {"backward", backward.empty() ? About() : About(importable_name(backward))},
              {"device", device.name},
              {"emulated", device.emulated},
              {"architecture", device.architecture()},
              {"compiler", compiler},
              {"most_bytes", request.range.most_bytes},
              {"sweep", {{"seed", request.seed}, {"asked", request.shapes}, {"judged", sweep.judged}}},
              {"us", About::object()}};
  for (size_t i = 0; i < problem.contract.dims.size(); ++i)
    about["range"][problem.contract.dims[i]] = {request.range.least.dims[i], request.range.most.dims[i]};
  for (const auto& [shape, time] : sweep.times) about["us"][to_string(shape)] = time.count();
  for (const Route& route : sweep.routes) {
    about["routes"].push_back({{"shape", route.shape ? About(route.shape->dims) : About()},
                               {"origin", route.origin},
                               {"kernel", kernel_number(sweep, route)}});
  }
  for (size_t number = 0; number < sweep.kernels.size(); ++number) {
    about["kernels"].push_back(kernel_json(sweep.kernels[number].build));
    about["kernels"].back()["judge_again"] = judge_again(name, packaged, number);
  }
  return about;
}

std::string code_span(const std::string& text) {
  return "`" + replace_all(replace_all(replace_all(printable(text), "`", "'"), "|", "/"), "\n", " ") + "`";
}

std::string operator_section(const std::string& name, const PackagedOperator& packaged) {
  const auto& [problem, backward, accuracy, device, compiler, request, sweep] = packaged;
  const std::string gradient = !backward.empty() ? "come from " + code_span(importable_name(backward))
                               : std::ranges::any_of(problem.contract.inputs, &Tensor::is_inout) || !problem.torch
                                   ? "are not available"
                                   : "come from its PyTorch reference";
  std::string text = fmt::format(
      "\n## `{}`\n\n{}, at the `{}` tier, from version {} of the problem. Gradients {}.\n\n"
      "The kernels serve {}. {} shapes of that range were judged on the {}, with the seed {}. Other calls {}. The code "
      "was "
      "compiled by {} for {}, and any other card compiles its own.\n\n| Shape | Kernel | Folder | Time "
      "|\n|---|---|---|---|\n",
      call_line(problem), code_span(problem.title), accuracy, problem.version, gradient,
      range_text(problem.contract, request.range), sweep.judged, device.name, request.seed,
      problem.torch ? "run the reference" : "raise an error", compiler, device.architecture());
  std::map<Shape, Micros> unlisted = sweep.times;
  for (const Route& route : sweep.routes) {
    const auto timed = route.shape ? unlisted.extract(*route.shape) : decltype(unlisted)::node_type();
    text += fmt::format("| {} | {} | {} | {} |\n", route.shape ? to_string(*route.shape) : "any other",
                        code_span(route.origin), kernel_number(sweep, route),
                        timed ? format_time(timed.mapped(), false) : "");
  }
  for (const auto& [shape, time] : unlisted)
    text += fmt::format("| {} | | | {} |\n", to_string(shape), format_time(time, false));
  text += "\nTo judge them again, with hone and the problem's folder:\n\n```sh\n";
  for (size_t number = 0; number < sweep.kernels.size(); ++number) text += judge_again(name, packaged, number) + "\n";
  return text + "```\n";
}

}  // namespace

std::string range_text(const Contract& contract, const ShapeRange& range) {
  std::string text;
  for (size_t i = 0; i < contract.dims.size(); ++i)
    text += fmt::format("{} {} to {}, ", contract.dims[i], range.least.dims[i], range.most.dims[i]);
  const bool is_small = range.most_bytes < 10 * kMiB;
  return text +
         fmt::format("and {} {} of tensors", range.most_bytes >> (is_small ? 0 : 20), is_small ? "bytes" : "MiB");
}

std::string about_text(const std::string& name, const std::vector<PackagedOperator>& operators) {
  About about{{"hone", version()}};
  for (const PackagedOperator& each : operators)
    about["operators"][importable_name(each.problem.name)] = operator_json(name, each);
  return about.dump(1) + "\n";
}

std::string readme_text(const std::string& name, const std::vector<PackagedOperator>& operators) {
  std::string text = fmt::format(
      "# {0}\n\nCUDA kernels as operators of PyTorch, written by hone {1}. Install this folder with `pip install .`, "
      "and "
      "`import {0}`. It needs Linux, an NVIDIA GPU, and PyTorch 2.10 or newer. `{0}.about()` returns what this page "
      "says. Times are hone's, with a cold cache and without the host's part.\n",
      name, version());
  if (std::ranges::any_of(operators, [](const PackagedOperator& each) { return !each.problem.module.name.empty(); }))
    text += fmt::format("\n`{}.patch(model)` puts the kernels into the modules that they were made for.\n", name);
  for (const PackagedOperator& each : operators) text += operator_section(name, each);
  return text;
}

}  // namespace hone
