#include "config/problem_folder.h"

#include <algorithm>
#include <set>

#include "config/io_header.h"
#include "config/yaml.h"
#include "model/device_info.h"
#include "model/outcome.h"
#include "support/hash.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

// With a problem.py, only the inspection of buffers is left to run on the device.
constexpr const char* kNoPlans = R"(#include <hone/problem.cuh>
HONE_GENERATE(Plan&, const IoCase&) {}
HONE_CHECK(Plan&, const IoCheck&) {}
)";

constexpr const char* kBlankKernel = R"(#include <hone/plan.cuh>

HONE_PLAN(Plan& plan, const Io& io) { plan.decline(); }
)";

bool is_problem(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "problem.yaml", ignored);
}

std::string identifier(const Yaml& place, const std::string& name) {
  if (!is_identifier(name))
    throw place.error(fmt::format(R"("{}" becomes a C++ name; use letters, digits and _)", name));
  return name;
}

std::vector<std::string> identifiers(const Yaml& yaml) {
  std::vector<std::string> names;
  for (const Yaml& item : yaml.items()) names.push_back(identifier(item, item.text()));
  if (names.empty()) throw yaml.error("this list needs at least one name");
  return names;
}

Formula read_formula(const Yaml& yaml, const Contract& contract) {
  Formula formula = yaml.text();
  try {
    static_cast<void>(contract.evaluate(formula, {std::vector<int64_t>(contract.dims.size(), 1)}));
  } catch (const UsageError& error) {
    throw yaml.error(error.what());
  }
  return formula;
}

std::vector<Tensor> read_tensors(const Yaml& yaml, const Contract& contract) {
  std::vector<std::string> types;
  for (size_t i = 1; i < kElements.size(); ++i) types.emplace_back(kElements.at(i).name);
  std::vector<Tensor> tensors;
  for (const auto& [name, spec] : yaml.entries()) {
    spec.allow_keys({"type", "dims"});
    const auto type = std::ranges::find(types, spec.required("type").choice(types)) - types.begin() + 1;
    Tensor& tensor = tensors.emplace_back(Tensor{identifier(spec, name), static_cast<Element>(type)});
    for (const Yaml& dim : spec.required("dims").items()) tensor.dims.push_back(read_formula(dim, contract));
  }
  if (tensors.empty()) throw yaml.error("this needs at least one tensor");
  return tensors;
}

void read_contract(const Yaml& yaml, Problem& problem) {
  Contract& contract = problem.contract;
  contract.dims = identifiers(yaml.required("shape"));
  contract.inputs = read_tensors(yaml.required("inputs"), contract);
  contract.outputs = read_tensors(yaml.required("outputs"), contract);
  contract.families = yaml["families"] ? identifiers(yaml["families"]) : std::vector<std::string>{"normal"};
  contract.accuracies = yaml["accuracy"] ? identifiers(yaml["accuracy"]) : std::vector<std::string>{"standard"};
  contract.residuals = problem.torch ? std::vector<std::string>{"tolerance"} : yaml.required("residuals").texts();
  contract.lossy = yaml["lossy"] && yaml["lossy"].boolean();
  yaml["choices"].allow_keys(contract.dims);
  for (const auto& [name, values] : yaml["choices"].entries()) {
    for (const Yaml& value : values.items()) contract.choices[name].push_back(value.integer(0, INT32_MAX));
  }
  contract.flops = yaml["flops"] ? read_formula(yaml["flops"], contract) : "0";
  for (const auto& [name, value] : yaml["parameters"].entries()) {
    contract.parameters.push_back(identifier(value, name));
    problem.default_parameters.push_back(value.number(-1e12));
  }
  if (yaml["batch"]) problem.batch_dim = yaml["batch"].choice(contract.dims);
}

std::vector<std::string> names_of(const std::vector<Tensor>& tensors) {
  std::vector<std::string> names;
  std::ranges::transform(tensors, std::back_inserter(names), &Tensor::name);
  return names;
}

std::vector<std::string> read_choices(const Yaml& yaml, const std::vector<std::string>& known) {
  std::vector<std::string> chosen;
  for (const Yaml& item : yaml.items()) {
    if (std::ranges::count(chosen, item.text()) > 0) throw item.error(item.text() + " is listed twice");
    chosen.push_back(item.choice(known));
  }
  if (chosen.empty()) throw yaml.error("this list needs at least one name");
  return chosen;
}

Convention read_convention(const Yaml& yaml, const Contract& contract) {
  yaml.allow_keys({"takes", "returns"});
  std::vector<std::string> inputs = names_of(contract.inputs);
  std::ranges::copy(contract.arguments(), std::back_inserter(inputs));
  const std::vector<std::string> outputs = names_of(contract.outputs);
  std::vector<std::string> tensors = inputs;
  std::ranges::copy(outputs, std::back_inserter(tensors));
  Convention call{yaml["takes"] ? read_choices(yaml["takes"], tensors) : inputs,
                  yaml["returns"] ? read_choices(yaml["returns"], outputs) : outputs};
  for (const std::string& name : tensors) {
    if (std::ranges::count(call.takes, name) + std::ranges::count(call.returns, name) > 0) continue;
    throw yaml.error(fmt::format("custom_kernel neither takes nor returns {}; list every tensor", name));
  }
  return call;
}

Reference read_reference(const Yaml& yaml) {
  yaml.allow_keys({"name", "device", "us"});
  Reference reference{yaml.required("name").text(), yaml.required("device").text()};
  for (const auto& [name, time] : yaml.required("us").entries()) {
    const std::optional<Shape> shape = parse_shape(name);
    if (!shape) throw time.error("expected a shape, such as 640x512, before the time");
    reference.times[*shape] = Micros(time.number(0));
  }
  return reference;
}

Board read_board(const Yaml& yaml) {
  yaml.allow_keys({"name", "gpus"});
  return {yaml.required("name").text(), read_choices(yaml.required("gpus"), board_card_names())};
}

Shape read_shape(const Yaml& place, const std::string& text, const Contract& contract) {
  Shape shape = parse_shape(text).value_or(Shape());
  const std::string objection = contract.objection(shape);
  if (!objection.empty()) throw place.error(fmt::format(R"("{}" is not a shape: {})", text, objection));
  return shape;
}

std::vector<Case> read_cases(const Yaml& yaml, const Problem& problem) {
  std::vector<Case> cases;
  for (const Yaml& item : yaml.items()) {
    std::vector<std::string> words = split(item.text() + " ", ' ');
    std::erase_if(words, [](const std::string& word) { return word.empty(); });
    const Shape shape = read_shape(item, words.empty() ? "" : words[0], problem.contract);
    if (words.size() == 1) {
      std::ranges::copy(problem.every_family(shape), std::back_inserter(cases));
      continue;
    }
    Case input{shape, words[1], problem.default_parameters};
    if (std::ranges::count(problem.contract.families, input.family) == 0) {
      throw item.error(
          fmt::format(R"(unknown family "{}" ({}))", input.family, suggest(input.family, problem.contract.families)));
    }
    for (size_t i = 2; i < words.size(); ++i) {
      const std::optional<double> value = parse_number(words[i]);
      if (!value || i - 2 >= input.parameters.size()) {
        throw item.error("after the family come numbers for: " + join(problem.contract.parameters, ", "));
      }
      input.parameters[i - 2] = *value;
    }
    if (std::ranges::count(cases, input) > 0) throw item.error("this case is listed twice");
    cases.push_back(input);
  }
  return cases;
}

ShippedKernel read_kernel(const fs::path& folder, const Yaml& file) {
  return {file.text(), {read_text(folder / file.text(), kSourceLimit)}};
}

std::vector<ShippedKernel> read_champions(const fs::path& folder, const Contract& contract) {
  std::vector<ShippedKernel> champions;
  if (!fs::exists(folder / "champions.yaml")) return champions;
  const Yaml yaml = Yaml::load(folder / "champions.yaml");
  yaml.allow_keys(contract.accuracies);
  for (const auto& [accuracy, list] : yaml.entries()) {
    for (const Yaml& item : list.items()) {
      item.allow_keys({"shape", "file", "knobs"});
      ShippedKernel& champion = champions.emplace_back(read_kernel(folder, item.required("file")));
      champion.accuracy = accuracy;
      champion.shape = read_shape(item, item.required("shape").text(), contract);
      for (const auto& [name, value] : item["knobs"].entries())
        champion.candidate.knobs[name] = value.integer(INT32_MIN);
      try {
        check_knobs(champion.candidate);
      } catch (const std::runtime_error& error) {
        throw item.error(error.what());
      }
    }
  }
  return champions;
}

void add_headers(const fs::path& root, Problem& problem) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    const fs::path& path = entry.path();
    if (!entry.is_regular_file() || (path.extension() != ".cuh" && path.extension() != ".h")) continue;
    problem.headers[path.lexically_relative(root)] = read_text(path, kSourceLimit);
  }
}

// Nothing if the generator and the checker are in problem.cu.
std::optional<TorchSource> read_torch(const fs::path& folder, const Yaml& yaml) {
  const bool in_python = fs::exists(folder / "problem.py");
  if (in_python == fs::exists(folder / "problem.cu")) {
    throw UsageError("{} needs either a problem.py or a problem.cu, and has {}", folder.string(), in_python ? "both" : "neither");
  }
  for (const std::string& key : in_python ? std::vector<std::string>{"residuals", "lossy", "accuracy"} : std::vector<std::string>{"tolerance"}) {
    if (yaml[key]) throw yaml[key].error(fmt::format("{} is only for a {}", key, in_python ? "problem.cu" : "problem.py"));
  }
  if (!in_python) return std::nullopt;
  const Yaml tolerance = yaml["tolerance"];
  tolerance.allow_keys({"rtol", "atol"});
  TorchSource source{{}, tolerance["rtol"] ? tolerance["rtol"].number(0) : 0, tolerance["atol"] ? tolerance["atol"].number(0) : 0};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.extension() == ".py" && is_identifier(path.stem().string())) source.modules[path.stem()] = read_text(path, kSourceLimit);
  }
  return source;
}

void read_kernels(const fs::path& folder, const Yaml& yaml, Problem& problem) {
  for (const Yaml& file : yaml["start"].items()) problem.starts.push_back(read_kernel(folder, file));
  problem.blank = problem.starts.empty() && !yaml["general"];
  if (problem.blank) problem.starts.push_back({"no kernel yet", {replace_all(kBlankKernel, "Io", problem.io)}});
  problem.general = yaml["general"] ? read_kernel(folder, yaml["general"]) : problem.starts.front();
  problem.champions = read_champions(folder, problem.contract);
}

std::string version_of(const Problem& problem) {
  std::string cases = problem.contract.flops;
  for (const auto* list : {&problem.benchmarks, &problem.emulated, &problem.small, &problem.tests}) {
    for (const Case& input : *list) cases += to_string(input) + "\n";
    cases += "\n";
  }
  std::vector<std::string> parts{cases, fingerprint({problem.source})};
  for (const auto& [name, content] : problem.headers) parts.push_back(name + fingerprint({content}));
  if (problem.torch) {
    parts.push_back(fmt::format("{} {}", problem.torch->rtol, problem.torch->atol));
    for (const auto& [name, content] : problem.torch->modules) parts.push_back(name + content);
  }
  return content_hash({parts.begin(), parts.end()}).substr(0, 12);
}

}  // namespace

std::vector<std::string> problem_names() {
  std::set<std::string> names;
  for (const fs::path& root : {fs::path("kernels"), data_root() / "kernels"}) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(root, ignored)) {
      if (is_problem(entry.path())) names.insert(entry.path().filename());
    }
  }
  return {names.begin(), names.end()};
}

fs::path find_problem(const std::string& name) {
  for (const fs::path& root : {fs::path("kernels"), data_root() / "kernels"}) {
    if (is_problem(root / name)) return root / name;
  }
  if (is_problem(name)) return name;
  throw UsageError(R"(unknown problem "{}" ({}))", name, suggest(name, problem_names()));
}

Problem load_problem(const fs::path& folder) {
  const Yaml yaml = Yaml::load(folder / "problem.yaml");
  yaml.allow_keys({"title",    "io",         "shape",    "batch",     "inputs", "outputs",   "flops",
                   "families", "parameters", "accuracy", "residuals", "start",  "general",   "benchmarks",
                   "emulated", "small",      "tests",    "call",      "board",  "references", "choices", "lossy", "tolerance"});
  Problem problem{fs::canonical(folder).filename(), yaml.required("title").text(),
                  identifier(yaml["io"], yaml.required("io").text())};
  problem.torch = read_torch(folder, yaml);
  read_contract(yaml, problem);
  problem.call = read_convention(yaml["call"], problem.contract);
  for (const Yaml& item : yaml["references"].items()) problem.references.push_back(read_reference(item));
  if (yaml["board"]) problem.board = read_board(yaml["board"]);
  problem.benchmarks = read_cases(yaml.required("benchmarks"), problem);
  problem.emulated = read_cases(yaml.required("emulated"), problem);
  if (problem.benchmarks.empty() || problem.emulated.empty())
    throw yaml.error("benchmarks and emulated each need a case");
  problem.small = read_cases(yaml["small"], problem);
  problem.tests = read_cases(yaml["tests"], problem);

  problem.source = problem.torch ? replace_all(kNoPlans, "Io", problem.io) : read_text(folder / "problem.cu", kSourceLimit);
  if (fs::exists(folder / "notes.md")) problem.notes = read_text(folder / "notes.md");
  add_headers(folder, problem);
  add_headers(data_root() / "kernels/include", problem);
  problem.headers["hone/io.cuh"] = make_io_header(problem.io, problem.contract);
  read_kernels(folder, yaml, problem);
  problem.version = version_of(problem);
  return problem;
}

}  // namespace hone
