#include "evaluate/local.h"

#include "compile/toolkit.h"
#include "evaluate/cards.h"
#include "evaluate/hearing.h"
#include "evaluate/slurm/cluster.h"
#include "support/error.h"
#include "support/paths.h"

namespace hone {
namespace {

constexpr size_t kGpuGuardBytes = 64 << 10;
constexpr size_t kEmulatorGuardBytes = 256;  // its sanitizer sees an overrun first

Setup make_setup(const Problem& problem, const Settings& settings, bool emulated) {
  return {emulated,
          true,
          settings.limits,
          {problem.contract, settings.accuracy, emulated ? kEmulatorGuardBytes : kGpuGuardBytes},
          settings.evaluator == "popcorn" ? settings.leaderboard.gpu : "H100",
          settings.sanitize && !emulated,
          problem.torch,
          problem.torch ? find_python() : Interpreter()};
}

std::unique_ptr<Site> open_site(const Settings& settings, bool emulated) {
  return settings.evaluator == "slurm" ? slurm::open_cluster(settings.slurm) : this_machine(emulated);
}

class Local : public LocalEvaluator {
 public:
  Local(const Problem& problem, const Settings& settings, const fs::path& cache_folder, bool emulated,
        std::string missing_gpu)
      : problem_(problem),
        accuracy_(settings.accuracy),
        missing_gpu_(std::move(missing_gpu)),
        cache_folder_(cache_folder),
        limits_(settings.limits),
        workbench_(problem, make_setup(problem, settings, emulated), cache_folder, open_site(settings, emulated)),
        suite_(problem, emulated),
        sanitize_(settings.sanitize && !emulated) {}

  void prepare() { workbench_.problem_program(suite_.everything()); }

  [[nodiscard]] const DeviceInfo& device() const override { return workbench_.device(); }
  [[nodiscard]] const std::string& missing_gpu() const override { return missing_gpu_; }

  [[nodiscard]] Bench bench() const override {
    Bench bench{
        {}, problem_.name, problem_.version, accuracy_, device().name, workbench_.compiler(), device().emulated};
    for (const Shape& shape : shapes_of(suite_.benchmarks())) {
      const auto weight = static_cast<int>(cases_at(suite_.benchmarks(), shape).size());
      bench.shapes.push_back({shape, weight, device().floor(problem_.contract, shape)});
    }
    return bench;
  }

  // While one candidate holds a seat, up to five more can compile.
  [[nodiscard]] int lanes() const override {
    return std::clamp(core_count() / 2, 2 * workbench_.seats(), 6 * workbench_.seats());
  }

  Verdict judge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions) override {
    return hearing().challenge(candidate, scope, champions);
  }

  std::string counters(const Candidate& candidate, const Shape& shape, const std::string& kernel) override {
    if (device().emulated || !has_counters_) return "";
    try {
      Entrant entrant = workbench_.enter(candidate);
      Request request = workbench_.request(Verb::count, entrant, {cases_at(suite_.benchmarks(), shape).at(0)});
      request.tensors = {kernel};
      const Reply reply = workbench_.worker().ask(request);
      has_counters_ = !reply.tensors.empty();
      if (reply.tensors.empty()) return "";
      return fmt::format("Nsight Compute, on the first launch of {}:\n{}", kernel.substr(0, kernel.find('<')),
                         reply.tensors[0]);
    } catch (const Fault&) {
      return "";  // a prompt can do without
    }
  }

  bool accepts(const Candidate& candidate, const Shape& shape) override {
    Entrant entrant = workbench_.enter(candidate);
    return !workbench_.accepted(entrant, {{shape}}).empty();
  }

  void compile_problem_for_gpu() override {
    std::vector<std::string> names;
    for (const CompiledKernel& kernel : workbench_.problem_program(Suite(problem_, false).everything()).kernels)
      names.push_back(kernel.usage.name);
    const Compiler compiler(problem_.headers, {.architecture = device().architecture(), .draft = true}, cache_folder_,
                            limits_);
    try {
      Build build = compiler.compile_plan({problem_.source}, true);
      compiler.compile_kernels(build, names);
    } catch (const Fault& fault) {
      throw Error("the problem.cu of {} runs on the emulator, but does not compile for a GPU:\n{}", problem_.name,
                  fault.log.empty() ? fault.what() : fault.log);
    }
  }

  Verdict replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate) override {
    return hearing().replay(candidate, shape, gate);
  }

  std::optional<Applied> apply(const Candidate& candidate, const Shape& shape,
                               const std::vector<std::string>& inputs) override {
    Entrant entrant = workbench_.enter(candidate);
    Request request = workbench_.request(Verb::apply, entrant, {problem_.every_family(shape).front()});
    if (request.cases.empty()) return std::nullopt;
    request.tensors = inputs;
    Reply reply = workbench_.worker().ask(request);
    require_success(reply);
    return Applied{std::move(reply.tensors), reply.cases.at(0)};
  }

 private:
  Hearing hearing() { return {problem_, suite_, workbench_, sanitize_ ? &workbench_.worker() : nullptr}; }

  const Problem& problem_;
  std::string accuracy_;
  std::string missing_gpu_;
  fs::path cache_folder_;
  Limits limits_;
  Workbench workbench_;
  Suite suite_;
  bool sanitize_;
  std::atomic<bool> has_counters_ = true;  // until a try shows otherwise
};

}  // namespace

std::unique_ptr<LocalEvaluator> open_local_evaluator(const Problem& problem, const Settings& settings,
                                                     const fs::path& cache_folder) {
  std::unique_ptr<Local> evaluator;
  std::string missing_gpu;
  if (settings.evaluator == "slurm") {
    evaluator = std::make_unique<Local>(problem, settings, cache_folder, settings.slurm.gpus == 0, "");
  } else if (settings.evaluator != "emulator" && settings.evaluator != "popcorn") {
    try {
      evaluator = std::make_unique<Local>(problem, settings, cache_folder, false, "");
    } catch (const Error& error) {
      if (settings.evaluator == "gpu")
        throw Error("cannot use a GPU: {}. `--evaluator emulator` needs none", error.what());
      missing_gpu = error.what();
    }
  }
  if (!evaluator) evaluator = std::make_unique<Local>(problem, settings, cache_folder, true, missing_gpu);
  evaluator->prepare();
  return evaluator;
}

DeviceInfo probe_gpu() { return Worker({}).device(); }

std::optional<fs::path> find_compute_sanitizer() {
  const fs::path in_toolkit = cuda_root() / "bin/compute-sanitizer";
  return fs::exists(in_toolkit) ? in_toolkit : find_program("compute-sanitizer");
}

}  // namespace hone
