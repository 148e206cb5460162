#include "problem/folder.h"

#include <algorithm>
#include <set>

#include "core/includes.h"
#include "core/outcome.h"
#include "problem/candidate_files.h"
#include "problem/definition.h"
#include "problem/folder_files.h"
#include "problem/io_header.h"
#include "problem/torch_source.h"
#include "problem/version.h"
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

bool is_problem(const fs::path& folder) { return is_file(folder / "problem.yaml") || is_file(folder / "problem.yml"); }

// The file NAME.yaml, if the folder has it.
std::optional<fs::path> yaml_file(const fs::path& folder, const std::string& name) {
  if (is_file(folder / (name + ".yaml"))) return folder / (name + ".yaml");
  if (!is_file(folder / (name + ".yml"))) return std::nullopt;
  throw UsageError("hone does not read {}; rename it to {}.yaml", (folder / (name + ".yml")).string(), name);
}

ShippedKernel read_kernel(const fs::path& folder, const Yaml& file, const Problem& problem) {
  return {file.text(), read_candidate(folder / file.text(), problem)};
}

std::vector<ShippedKernel> read_champions(const fs::path& folder, const Problem& problem) {
  const Contract& contract = problem.contract;
  std::vector<ShippedKernel> champions;
  const Yaml yaml = Yaml::load(yaml_file(folder, "champions"));
  yaml.allow_keys(contract.accuracies);
  for (const auto& [accuracy, list] : yaml.entries()) {
    for (const Yaml& item : list.items()) {
      item.allow_keys({"shape", "file", "knobs"});
      ShippedKernel& champion = champions.emplace_back(read_kernel(folder, item.required("file"), problem));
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

// With a problem.py and not a problem.cu.
bool is_in_python(const fs::path& folder, const Yaml& yaml) {
  const bool in_python = is_file(folder / "problem.py");
  if (in_python == is_file(folder / "problem.cu")) {
    throw UsageError("{} needs either a problem.py or a problem.cu, and has {}", folder.string(),
                     in_python ? "both" : "neither");
  }
  for (const std::string& key : in_python ? std::vector<std::string>{"residuals", "lossy", "accuracy", "propagates_nan"}
                                          : std::vector<std::string>{"tolerance", "module"}) {
    if (yaml[key])
      throw yaml[key].error(fmt::format("{} is only for a {}", key, in_python ? "problem.cu" : "problem.py"));
  }
  return in_python;
}

void read_kernels(const fs::path& folder, const Yaml& yaml, Problem& problem) {
  for (const Yaml& file : yaml["start"].items()) problem.starts.push_back(read_kernel(folder, file, problem));
  problem.blank = problem.starts.empty() && !yaml["general"];
  if (problem.blank) problem.starts.push_back({"no kernel yet", {replace_all(kBlankKernel, "Io", problem.io)}});
  problem.general = yaml["general"] ? read_kernel(folder, yaml["general"], problem) : problem.starts.front();
  problem.champions = read_champions(folder, problem);
}

Yaml read_problem_yaml(const fs::path& folder) {
  return Yaml::load(yaml_file(folder, "problem").value_or(folder / "problem.yaml"));
}

// The folder's own headers, and then those that it lacks from the problem that it shares with, and so on.
Headers read_shared_headers(fs::path folder) {
  Headers headers;
  for (std::set<fs::path> seen;;) {
    seen.insert(fs::canonical(folder));
    headers.merge(read_headers(folder));
    const Yaml yaml = read_problem_yaml(folder), shares = yaml["shares"];
    if (!shares) return headers;
    try {
      folder = find_problem_beside(folder, shares.text());
    } catch (const UsageError& error) {
      throw shares.error(error.what());
    }
    if (seen.contains(fs::canonical(folder))) throw shares.error("`shares` leads back to this problem");
  }
}

// A problem.cu has altered draws only from hone/judge/inputs.cuh, and needs a general kernel to say what counts.
void drop_idle_stresses(Problem& problem) {
  const bool has_reals = std::ranges::any_of(
      problem.contract.inputs, [](const Tensor& input) { return is_real(input.element) && !input.is_scalar(); });
  std::erase_if(problem.stresses, [&](Stress stress) {
    if (!has_reals) return true;
    if (problem.torch || (is_planted(stress) && problem.propagates_nan)) return false;
    return problem.blank || (!is_planted(stress) && !problem.checker.headers.contains("hone/judge/inputs.cuh"));
  });
}

}  // namespace

std::vector<std::string> problem_names() {
  std::set<std::string> names;
  for (const fs::path& root : {fs::path("kernels"), data_root() / "kernels"}) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(root, ignored)) {
      if (!is_hidden(entry.path()) && is_problem(entry.path())) names.insert(entry.path().filename());
    }
  }
  return {names.begin(), names.end()};
}

fs::path find_problem(const std::string& name) {
  if (contains(name, "/") && is_problem(name)) return name;
  for (const fs::path& root : {fs::path("kernels"), data_root() / "kernels"}) {
    if (is_problem(root / name)) return root / name;
  }
  if (is_problem(name)) return name;
  throw UsageError(R"(unknown problem "{}" ({}))", name, suggest(name, problem_names()));
}

fs::path find_problem_beside(const fs::path& folder, const std::string& name) {
  const fs::path beside = fs::canonical(folder).parent_path() / name;
  return is_problem(beside) ? beside : find_problem(name);
}

Problem load_problem(const fs::path& folder) {
  const Yaml yaml = read_problem_yaml(folder);
  yaml.allow_keys(
      split("title io shape batch inputs outputs flops families parameters accuracy residuals start general "
            "benchmarks emulated small tests call backward board references choices least lossy tolerance "
            "deterministic own_data_accuracy stresses propagates_nan shares module",
            ' '));
  Problem problem{fs::canonical(folder).filename(), yaml.required("title").text()};
  if (is_in_python(folder, yaml)) problem.torch.emplace();
  read_definition(yaml, problem);
  if (problem.torch) problem.torch = read_torch_source(folder, yaml["tolerance"], problem);
  if (yaml["module"]) problem.module = read_module(folder, yaml["module"], problem.contract);
  if (is_file(folder / "notes.md")) problem.notes = read_text(folder / "notes.md");
  problem.headers = read_headers(data_root() / "kernels/include");
  problem.headers.merge(read_shared_headers(folder));
  problem.headers["hone/io.cuh"] = make_io_header(problem.io, problem.contract);
  problem.checker = problem.torch ? with_headers({replace_all(kNoPlans, "Io", problem.io)}, problem.headers)
                                  : read_candidate(folder / "problem.cu", problem);
  read_kernels(folder, yaml, problem);
  drop_idle_stresses(problem);
  problem.version = version_of(problem);
  return problem;
}

}  // namespace hone
