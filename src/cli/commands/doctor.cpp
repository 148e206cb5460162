#include <functional>

#include "cli/command.h"
#include "cli/json_view.h"
#include "cli/terminal.h"
#include "compile/toolkit.h"
#include "llm/connect.h"
#include "support/error.h"
#include "support/python.h"
#include "support/sandbox.h"
#include "support/text.h"

namespace hone::cli {
namespace {

// A probe says what it found, or throws what is missing and how to get it.
struct Probe {
  std::string name;
  bool essential;
  std::function<std::string()> look;
};

std::string look_for_nvrtc() {
  const NvrtcVersion version = nvrtc_version();
  return fmt::format("version {}.{} in {}", version.major, version.minor, cuda_root().string());
}

std::string look_for_gpu() {
  try {
    const DeviceInfo gpu = probe_gpu();
    return fmt::format("{}, {}, {} GiB, driver for {}", gpu.name, gpu.architecture(), gpu.memory_bytes >> 30,
                       gpu.driver);
  } catch (const Error& error) {
    throw Error("{}. Runs use the emulator; real times need an NVIDIA GPU and its driver", error.what());
  }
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

std::string look_at_problem(Context& context) {
  const Problem& problem = context.problem();
  return fmt::format("{} at {} accuracy, {} benchmark cases", problem.name, context.accuracy(),
                     problem.benchmarks.size());
}

std::string look_at_ledger(const Context& context) {
  const Ledger ledger(context.runs(), Ledger::Access::read);
  const std::vector<Attempt> last = ledger.summaries(ledger.search({.limit = 1}).ids);
  return fmt::format("{} attempts in {}", last.empty() ? 0 : number(last[0].id), context.runs().string());
}

class DoctorCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.describe("Say what this machine can do, and how to fix what it cannot", "hone doctor");
  }

  int run(Context& context) override {
    const Settings& settings = context.settings();
    const std::vector<Probe> probes{
        {"nvrtc", true, look_for_nvrtc},
        {"gpu", settings.evaluator == "gpu", look_for_gpu},
        {"cublas", settings.evaluator == "gpu", look_for_cublas},
        {"emulator", settings.evaluator == "emulator",
         [] { return "g++ " + host_compiler().version + " with AddressSanitizer"; }},
        {"sandbox", false, look_for_sandbox},
        {"compute-sanitizer", false, look_for_sanitizer},
        {"pytorch", false, look_for_torch},
        {"problem", true, [&] { return look_at_problem(context); }},
        {"models", !settings.models.empty(), [&] { return look_for_models(settings); }},
        {"ledger", true, [&] { return look_at_ledger(context); }},
    };
    Table table({"check", "status", "detail"});
    Json list = Json::array();
    bool healthy = true;
    for (const Probe& probe : probes) {
      std::string status = "ok";
      std::string detail;
      try {
        detail = probe.look();
      } catch (const Error& error) {
        status = probe.essential ? "error" : "missing";
        detail = error.what();
        healthy = healthy && !probe.essential;
      }
      table.add({probe.name, status, detail});
      list.push_back({{"check", probe.name}, {"status", status}, {"detail", detail}});
    }
    context.json() ? print_json(list) : print(table.text());
    return healthy ? 0 : 1;
  }
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace hone::cli
