#include "commands/doctor.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <functional>

#include "board/popcorn.h"
#include "commands/doctor_hosts.h"
#include "compile/toolkit.h"
#include "compile/trial.h"
#include "core/no_gpu_error.h"
#include "llm/connect.h"
#include "pool/cards.h"
#include "pool/counters.h"
#include "pool/sources.h"
#include "support/paths.h"
#include "support/python.h"
#include "support/sandbox.h"
#include "support/text.h"

namespace hone {
namespace {

using Status = Finding::Status;

// `look` says what it found, or throws what is missing and how to get it.
Finding examine(std::string check, bool essential, const std::function<std::string()>& look) {
  try {
    const std::string detail = look();
    return {std::move(check), Status::ok, detail};
  } catch (const Error& error) {
    return {std::move(check), essential ? Status::error : Status::missing, error.what()};
  }
}

// What the emulator stands in for, and so what to compile for if there is no card.
std::string default_architecture() { return Setup().card.architecture(); }

Finding examine_gpu(const Settings& settings, bool is_wanted, std::optional<DeviceInfo>& found) {
  try {
    const DeviceInfo gpu = probe_gpu();
    require_usable(gpu);
    found = gpu;
    return {"gpu", Status::ok, describe_device(gpu)};
  } catch (const NoGpuError& error) {
    const char* advice = remote_emulation(settings) ? "The workers are on other machines"
                                                    : "Real times need an NVIDIA GPU and its driver, here or over ssh "
                                                      "(`--worker ssh://HOST`); without one, runs use the emulator";
    return {"gpu", is_wanted && settings.evaluator == "gpu" ? Status::error : Status::missing,
            fmt::format("{}. {}", error.what(), advice)};
  } catch (const Error& error) {
    return {"gpu", is_wanted ? Status::error : Status::warning, error.what()};
  }
}

std::string look_for_nvrtc(const std::string& architecture, const Limits& limits) {
  const NvrtcVersion version = nvrtc_version();
  try_compiling({architecture}, limits);
  return fmt::format("version {}.{} in {}, compiles for {}", version.major, version.minor, cuda_root().string(),
                     architecture);
}

std::string look_for_emulator(const Limits& limits) {
  try_compiling({.architecture = default_architecture(), .emulated = true}, limits);
  return "g++ " + host_compiler().version + " compiles with AddressSanitizer";
}

std::string look_for_cublas() {
  load_cuda_library("cublas");
  return "found";
}

std::string look_for_sandbox() {
  if (sandbox_available()) return "Landlock and seccomp confine compilers and emulated kernels";
  throw Error(
      "this kernel lacks Landlock (Linux 5.13) or seccomp. Includes come from a fixed list, and emulating a "
      "model's code needs `allow_unsandboxed: true`");
}

std::string look_for_sanitizer() {
  if (const auto tool = find_compute_sanitizer()) return tool->string();
  throw Error("not found, so new champions skip its memory check on a GPU. It comes with the CUDA Toolkit");
}

std::string look_for_ncu(bool has_gpu) {
  const std::optional<fs::path> tool = find_ncu();
  if (!tool) throw Error("not found, so prompts have no hardware counters. Nsight Compute comes with the CUDA Toolkit");
  if (!has_gpu) return tool->string() + " (not tried, for want of a GPU)";
  const CounterAccess access = probe_counters();
  if (access == CounterAccess::granted) return tool->string() + " reads the hardware counters";
  if (access == CounterAccess::no_permission) {
    throw Error("prompts have no hardware counters: {}", kCounterPermissionAdvice);
  }
  throw Error("{} read no hardware counters, so prompts have none; SPDLOG_LEVEL=debug shows why", tool->string());
}

std::string look_for_popcorn() {
  const Popcorn popcorn;
  return "installed, for `hone submit` (not called)";
}

std::string look_for_sbatch() {
  if (const auto program = find_program("sbatch")) return program->string() + " (no job submitted)";
  throw Error("`evaluator: slurm` needs sbatch, which is not on PATH");
}

std::string look_for_models(const Settings& settings) {
  if (settings.models.empty())
    throw Error("none, so the tuner alone proposes. Fill in `models` in config.yaml to add one");
  std::vector<std::string> names;
  for (const ModelSettings& model : settings.models) names.push_back(connect_model(model)->settings().model);
  return join(names, ", ") + " (not called)";
}

std::string look_for_torch() {
  const Interpreter interpreter = find_python();
  const Python python(interpreter, {}, false);
  return fmt::format("in {}, for problems in Python and `replay --against`", interpreter.program);
}

std::string look_at_problem(Project& project) {
  const Problem& problem = project.problem();
  return fmt::format("{} at {} accuracy, {} benchmark cases", problem.name, project.accuracy(),
                     problem.benchmarks.size());
}

// The folder need not exist yet.
std::optional<std::string> network_file_system_of(const fs::path& folder) {
  struct statfs system{};
  for (fs::path path = fs::absolute(folder); statfs(path.c_str(), &system) != 0; path = path.parent_path()) {
    if (!path.has_relative_path()) return std::nullopt;
  }
  return network_file_system(static_cast<uint32_t>(system.f_type));
}

Finding examine_ledger(const Project& project) {
  Finding finding = examine("ledger", true, [&] {
    const Ledger ledger(project.runs(), Ledger::Access::read);
    const std::vector<Attempt> last = ledger.summaries(ledger.search({.limit = 1}).ids);
    return fmt::format("{} attempts in {}", last.empty() ? 0 : number(last[0].id), project.runs().string());
  });
  if (const std::optional<std::string> system = network_file_system_of(project.runs())) {
    finding.status = std::max(finding.status, Status::warning);
    finding.detail += fmt::format(
        ". It is on {}, where SQLite's locks cannot be trusted; name a folder on a local disk with --runs", *system);
  }
  return finding;
}

}  // namespace

// By the numbers of statfs(2), and of the file systems' own headers for those outside the kernel's tree.
std::optional<std::string> network_file_system(uint32_t type) {
  static const std::map<uint32_t, std::string> kSystems{
      {NFS_SUPER_MAGIC, "NFS"}, {SMB_SUPER_MAGIC, "SMB"}, {0xFF534D42, "SMB"},   {0xFE534D42, "SMB"},
      {0x00C36400, "CephFS"},   {AFS_SUPER_MAGIC, "AFS"}, {AFS_FS_MAGIC, "AFS"}, {0x0BD00BD0, "Lustre"},
      {0x47504653, "GPFS"},     {0x19830326, "BeeGFS"}};
  const auto found = kSystems.find(type);
  return found == kSystems.end() ? std::nullopt : std::optional(found->second);
}

bool Diagnosis::healthy() const { return std::ranges::count(findings, Status::error, &Finding::status) == 0; }

Diagnosis doctor(Project& project) {
  const Settings& settings = project.settings();
  const std::optional<bool> remote = remote_emulation(settings);
  const bool wants_gpu = !remote && (settings.evaluator == "auto" || settings.evaluator == "gpu");
  std::optional<DeviceInfo> gpu;
  const Finding card = examine_gpu(settings, wants_gpu, gpu);
  const bool emulates = remote.value_or(!wants_gpu || card.status == Status::missing);
  const bool submits = settings.evaluator == "popcorn" || settings.leaderboard.submit != "off";
  const Finding problem = examine("problem", true, [&] { return look_at_problem(project); });
  const bool needs_torch = problem.status == Status::ok && project.problem().torch.has_value();

  std::vector<Finding> findings{
      examine("nvrtc", true,
              [&] { return look_for_nvrtc(gpu ? gpu->architecture() : default_architecture(), settings.limits); }),
      card,
      examine("cublas", wants_gpu && settings.evaluator == "gpu", look_for_cublas),
      examine("emulator", emulates, [&] { return look_for_emulator(settings.limits); }),
      examine("sandbox", false, look_for_sandbox),
      examine("compute-sanitizer", false, look_for_sanitizer),
      examine("ncu", false, [&] { return look_for_ncu(gpu.has_value()); }),
      examine("pytorch", needs_torch && !uses_ssh(settings), look_for_torch),
      examine("popcorn", submits, look_for_popcorn),
      problem,
      examine("models", !settings.models.empty(), [&] { return look_for_models(settings); }),
      examine_ledger(project),
  };
  if (settings.evaluator == "slurm") findings.push_back(examine("slurm", true, look_for_sbatch));
  std::ranges::copy(examine_hosts(settings, needs_torch), std::back_inserter(findings));
  return {findings};
}

}  // namespace hone
