#include "config/problem_folder.h"

#include <algorithm>
#include <set>

#include "config/io_header.h"
#include "config/problem_definition.h"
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
    throw UsageError("{} needs either a problem.py or a problem.cu, and has {}", folder.string(),
                     in_python ? "both" : "neither");
  }
  for (const std::string& key :
       in_python ? std::vector<std::string>{"residuals", "lossy", "accuracy"} : std::vector<std::string>{"tolerance"}) {
    if (yaml[key])
      throw yaml[key].error(fmt::format("{} is only for a {}", key, in_python ? "problem.cu" : "problem.py"));
  }
  if (!in_python) return std::nullopt;
  const Yaml tolerance = yaml["tolerance"];
  tolerance.allow_keys({"rtol", "atol"});
  TorchSource source{
      {}, tolerance["rtol"] ? tolerance["rtol"].number(0) : 0, tolerance["atol"] ? tolerance["atol"].number(0) : 0};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.extension() == ".py" && is_identifier(path.stem().string()))
      source.modules[path.stem()] = read_text(path, kSourceLimit);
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
  yaml.allow_keys({"title",      "io",       "shape",     "batch",      "inputs",  "outputs",    "flops",    "families",
                   "parameters", "accuracy", "residuals", "start",      "general", "benchmarks", "emulated", "small",
                   "tests",      "call",     "board",     "references", "choices", "lossy",      "tolerance"});
  Problem problem{fs::canonical(folder).filename(), yaml.required("title").text()};
  problem.torch = read_torch(folder, yaml);
  read_definition(yaml, problem);
  problem.source =
      problem.torch ? replace_all(kNoPlans, "Io", problem.io) : read_text(folder / "problem.cu", kSourceLimit);
  if (fs::exists(folder / "notes.md")) problem.notes = read_text(folder / "notes.md");
  add_headers(folder, problem);
  add_headers(data_root() / "kernels/include", problem);
  problem.headers["hone/io.cuh"] = make_io_header(problem.io, problem.contract);
  read_kernels(folder, yaml, problem);
  problem.version = version_of(problem);
  return problem;
}

}  // namespace hone
