#include "commands/profile.h"

#include "problem/folder.h"
#include "problem/import.h"
#include "problem/importer.h"
#include "settings/yaml.h"
#include "support/text.h"

namespace hone {
namespace {

// Its generator, tolerance and notes may differ, by chance or since the user has edited them.
bool computes_the_same(const fs::path& folder, const Draft& draft) {
  const auto reference = [](const std::string& text) { return text.substr(0, text.find("\ndef generate(")); };
  const TempDir trial;
  for (const auto& [name, content] : draft.files) write_file(trial.path() / name, content);
  const Problem fresh = load_problem(trial.path());
  try {
    const Problem known = load_problem(folder);
    const auto same_types = [](const Tensor& a, const Tensor& b) { return a.element == b.element && a.dims == b.dims; };
    return known.torch && reference(known.torch->modules.at("problem")) == reference(draft.files.at("problem.py")) &&
           shapes_of(known.benchmarks) == shapes_of(fresh.benchmarks) &&
           std::ranges::equal(known.contract.inputs, fresh.contract.inputs, same_types);
  } catch (const UsageError&) {
    return false;
  }
}

// Returns its name. The problem of an earlier profile is kept, with its champions.
std::string write_unless_known(Draft draft) {
  const std::string stem = draft.name;
  const std::vector<std::string> taken = problem_names();
  for (int number = 2; std::ranges::count(taken, draft.name) > 0 || fs::exists("kernels/" + draft.name); ++number) {
    if (computes_the_same("kernels/" + draft.name, draft)) return draft.name;
    draft.name = fmt::format("{}_{}", stem, number);
  }
  write_problem(draft);
  return draft.name;
}

}  // namespace

fs::path profile_file(const Project& project) { return project.runs() / "profile.yaml"; }

Profile profile_program(Project& project, const ProfileRequest& request) {
  read_bytes(request.script, 16 * kMiB);  // so that one that is missing shows at once
  const nlohmann::json reply = ask_importer("profile",
                                            {{"io", "Io"},
                                             {"file", request.script},
                                             {"arguments", request.arguments},
                                             {"modules", request.modules},
                                             {"top", request.top}},
                                            true);
  Profile profile{reply.at("device"), Micros(reply.at("us").get<double>()), reply.at("is_cut"),
                  reply.at("has_gradients")};
  std::string list;
  for (const nlohmann::json& row : reply.at("modules")) {
    ProfiledModule module{.name = row.at("module"),
                          .class_name = row.at("class"),
                          .instances = row.at("instances"),
                          .calls = row.at("calls"),
                          .time = Micros(row.at("us").get<double>()),
                          .remark = row.at("remark")};
    if (!row.at("saving_us").is_null()) module.saving = Micros(row.at("saving_us").get<double>());
    if (const nlohmann::json& made = row.at("problem"); !made.is_null()) {
      module.problem = write_unless_known(draft_from_reply(problem_name_for(made.at("name")), made));
      list += fmt::format("  - {{problem: {}, saving_us: {:.0f}}}\n", module.problem,
                          module.saving.value_or(Micros()).count());
    }
    profile.modules.push_back(module);
  }
  if (!list.empty())
    write_file(profile_file(project),
               "# From `hone profile`. `hone run --profiled` shares its budget by the savings.\nproblems:\n" + list);
  return profile;
}

std::vector<ProfiledProblem> profiled_problems(const Project& project) {
  const fs::path file = profile_file(project);
  if (!fs::exists(file))
    throw UsageError("there is no {}; `{}` writes it", file.string(), project.command_line("profile SCRIPT.py", false));
  std::vector<ProfiledProblem> problems;
  for (const Yaml& item : Yaml::load(file).required("problems").items()) {
    item.allow_keys({"problem", "saving_us"});
    problems.push_back({item.required("problem").text(), Micros(std::max(1.0, item.required("saving_us").number(0)))});
    load_problem(find_problem(problems.back().problem));
  }
  if (problems.empty()) throw UsageError("{} lists no problem", file.string());
  return problems;
}

}  // namespace hone
