#include "commands/package.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "commands/written_folder.h"
#include "export/package/about.h"
#include "problem/folder.h"
#include "problem/torch_source.h"
#include "support/error.h"
#include "support/parallel.h"

namespace hone {
namespace {

constexpr size_t kGpuSweep = 64, kEmulatedSweep = 8;
constexpr int kMostSideBySide = 4;

struct Member {
  Project project;
  std::string backward;
};

std::string locate_backward(Project& forward) {
  return find_problem_beside(find_problem(forward.settings().problem), forward.problem().backward);
}

class Members {
 public:
  explicit Members(const Project& project) : project_(project) {}

  // Returns the problem, which is added after its backward pass.
  Problem add(const std::string& problem, std::vector<std::string> forward_passes = {}) {
    Member member{project_};
    member.project.select(problem);
    Problem loaded = member.project.problem();
    if (std::ranges::count(forward_passes, loaded.name) > 0)
      throw UsageError("{} is its own backward pass; mend `backward` in its problem.yaml", loaded.name);
    for (Member& other : list) {
      const Problem& known = other.project.problem();
      if (importable_name(known.name) != importable_name(loaded.name)) continue;
      if (known.name == loaded.name && known.version == loaded.version) return loaded;
      throw UsageError("two different problems would both be called {}; rename one", importable_name(loaded.name));
    }
    if (!loaded.backward.empty()) {
      forward_passes.push_back(loaded.name);
      const Problem backward = add(locate_backward(member.project), forward_passes);
      require_backward_of(loaded, backward);
      member.backward = backward.name;
    }
    list.push_back(std::move(member));
    return loaded;
  }

  std::vector<Member> list;

 private:
  const Project& project_;
};

void require_usable(std::vector<Member>& members, const std::vector<RangeWish>& wishes) {
  for (Member& member : members) {
    importable_name(member.project.problem().name);
    member.project.prefer_own_data_accuracy();
    member.project.accuracy();
  }
  const auto is_module = [](Member& member) { return !member.project.problem().module.name.empty(); };
  const auto is_patch = [](Member& member) { return member.project.problem().name == "patch"; };
  if (std::ranges::any_of(members, is_module) && std::ranges::any_of(members, is_patch))
    throw UsageError("a package with a module has a function patch(); rename the problem of that name");
  for (const RangeWish& wish : wishes) {
    if (std::ranges::any_of(members, [&](Member& member) { return wish.concerns(member.project.problem()); })) continue;
    throw UsageError("--range names {}{}{}, which no problem of this package has", wish.problem,
                     wish.problem.empty() ? "" : ".", wish.dim.empty() ? "MiB" : wish.dim);
  }
}

void package_member(Member& member, const PackageRequest& request, KernelSelection& selection,
                    PackagedOperator& packaged) {
  Project& project = member.project;
  const Problem& problem = project.problem();
  const std::unique_ptr<Ledger> ledger = project.open_ledger(Ledger::Access::read);
  const std::unique_ptr<WorkerEvaluator> evaluator = project.open_evaluator();
  const DeviceInfo& device = evaluator->device();
  selection = select_kernels(project, *ledger, {.card = device.name}, evaluator.get());
  const SweepRequest wanted{range_for(problem, device.emulated, request.range),
                            static_cast<uint64_t>(project.settings().seed.value_or(1)),
                            request.sweep.value_or(device.emulated ? kEmulatedSweep : kGpuSweep)};
  spdlog::info("Judging {} on the {}: {}", problem.name, device.name, range_text(problem.contract, wanted.range));
  const Compiler for_gpu(problem.headers, {device.architecture()}, project.runs() / "cache", project.settings().limits);
  try {
    packaged = {problem,
                member.backward,
                project.accuracy(),
                device,
                for_gpu.identity(),
                wanted,
                sweep_range(problem, *evaluator, for_gpu, selection.routes, wanted)};
  } catch (const Fault& fault) {
    throw Error("a kernel of {} cannot be packaged: {}\n{}", problem.name, fault.what(), fault.log);
  }
  if (std::optional<TorchSource>& source = packaged.problem.torch) {
    const auto used = code_in_use(*source);  // the folder's other files are the user's own business
    std::erase_if(source->modules, [&](const auto& module) { return !used.contains(module.first); });
  }
}

}  // namespace

PackageResult export_package(Project& project, const PackageRequest& request) {
  if (project.settings().evaluator == "popcorn")
    throw UsageError("a package has to be judged at shapes that no board runs; give --evaluator gpu");
  const fs::path folder = (fs::absolute(request.folder) / "").lexically_normal().parent_path();
  PackageResult result{importable_name(folder.filename())};
  Members members(project);
  members.add(project.settings().problem);
  for (const std::string& problem : request.more_problems) members.add(problem);
  require_usable(members.list, request.range);
  const WrittenFolder written(folder, request.force);
  written.require_replaceable({"pyproject.toml", "README.md", result.name + "/__init__.py"});

  // Problems compile side by side and take turns on the card, but a cluster is asked for only one GPU at a time.
  const size_t count = members.list.size();
  const bool is_local = project.settings().workers.empty() && project.settings().evaluator != "slurm";
  result.selections.resize(count);
  result.operators.resize(count);
  parallel_for(count, is_local ? std::min(core_count(), kMostSideBySide) : 1,
               [&](size_t i) { package_member(members.list[i], request, result.selections[i], result.operators[i]); });
  const auto has_champions = [](const KernelSelection& selection) { return selection.bench.has_value(); };
  if (!request.force && std::ranges::none_of(result.selections, has_champions) &&
      written.mentions(result.name + "/about.json", R"("origin": "attempt )")) {
    throw UsageError(
        "{} holds champions from a ledger, and {} has none to put in their place; name the ledger with "
        "--runs, or replace them with --force",
        request.folder.string(), project.runs().string());
  }
  written.replace(package_files(result.name, result.operators));
  return result;
}

}  // namespace hone
