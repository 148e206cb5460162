#include "compile/compiler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "compile/diagnostics.h"
#include "compile/host_job.h"
#include "compile/includes.h"
#include "compile/phase_marks.h"
#include "compile/toolkit.h"
#include "compile/unit.h"
#include "core/includes.h"
#include "core/outcome.h"
#include "core/tokens.h"
#include "support/hash.h"
#include "support/parallel.h"
#include "support/text.h"

namespace hone {
namespace {

// Holds one of the machine's cores.
class CoreLease {
 public:
  CoreLease() {
    std::unique_lock lock(mutex);
    freed.wait(lock, [] { return taken < core_count(); });
    ++taken;
  }
  CoreLease(const CoreLease&) = delete;
  CoreLease& operator=(const CoreLease&) = delete;
  ~CoreLease() {
    const std::lock_guard lock(mutex);
    --taken;
    freed.notify_one();
  }

 private:
  static inline std::mutex mutex;
  static inline std::condition_variable freed;
  static inline int taken = 0;
};

void check_size(const Candidate& candidate) {
  size_t bytes = 0;
  for (const auto& [name, text] : files_of(candidate)) bytes += text.size();
  if (bytes > kSourceLimit) {
    throw Fault(Outcome::compile_error, fmt::format("the source is over the limit of {} MiB", kSourceLimit / kMiB));
  }
}

Headers interface_of(Headers library) {
  std::erase_if(library, [](const auto& header) { return !is_interface_header(header.first); });
  return library;
}

bool has_token(std::string_view source, std::initializer_list<std::string_view> parts) {
  const auto has_part = [&](std::string_view text) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
  };
  return has_part(source) && std::ranges::any_of(code_tokens(source), has_part, &Token::text);
}

bool has_plan(const Candidate& candidate) {
  return std::ranges::any_of(files_of(candidate),
                             [](const auto& file) { return has_token(file.second, {"HONE_PLAN", "hone_plan"}); });
}

// Before capability 90 a wait compiles to nothing, so only the source tells. An export may still run on a newer card.
bool has_wait_in_source(const Candidate& candidate) {
  return std::ranges::any_of(files_of(candidate), [](const auto& file) {
    return file.first != "hone/sync.cuh" &&
           has_token(file.second, {"wait_for_previous_step", "cudaGridDependencySynchronize", "griddepcontrol.wait"});
  });
}

// Plain kernels are compiled in every pass anyway, so they share one. Each instance of a template gets its own.
std::vector<std::vector<std::string>> group_kernels(const std::vector<std::string>& kernels, bool together) {
  std::vector<std::vector<std::string>> groups(1);
  for (const std::string& kernel : kernels) {
    (together || !contains(kernel, "<") ? groups.front() : groups.emplace_back()).push_back(kernel);
  }
  if (groups.front().empty()) groups.erase(groups.begin());
  return groups;
}

}  // namespace

// Warning 177 is about unused names, and each pass leaves most of a file unused. Warning 47 is about macros that are
// defined again, as libcu++ does with the prelude's limits.
std::vector<std::string> nvrtc_options() {
  return {"--std=c++20", "--device-as-default-execution-space", "--diag-suppress=47,177"};
}

Compiler::Compiler(const Headers& headers, Target target, const fs::path& cache_folder, const Limits& limits)
    : library_(headers),
      interface_(interface_of(headers)),
      target_(std::move(target)),
      cache_(cache_folder),
      limits_(limits) {
  require_architecture(target_.architecture);
  const NvrtcVersion version = nvrtc_version();
  identity_ = fmt::format("NVRTC {}.{}", version.major, version.minor);
  if (target_.emulated) identity_ += ", g++ " + host_compiler().version;
}

Job Compiler::nvrtc_job(const Build& build, const std::string& tail, std::vector<std::string> kernels) const {
  const Candidate candidate = with_full_includes(build.candidate);
  Job job{CompileTool::nvrtc, unit_head(candidate.knobs) + candidate.source + tail, nvrtc_options(), std::move(kernels),
          with_standard_names(interface_)};
  std::erase_if(job.headers, [](const auto& header) { return header.first.starts_with("hone/emulator/"); });
  job.headers.insert(candidate.headers.begin(), candidate.headers.end());
  job.options.insert(job.options.end(), {"--gpu-architecture=" + target_.architecture, "--ptxas-options=-v"});
  if (target_.runs && !target_.emulated) job.options.emplace_back("--generate-line-info");
  // NVRTC's own cache starts the driver, and reports no register counts on a hit.
  static const NvrtcVersion version = nvrtc_version();
  if (version.major * 100 + version.minor >= 1209) job.options.emplace_back("--no-cache");
  // On the emulator, a pass without kernels is only for its errors.
  const bool is_draft = target_.draft || (target_.emulated && job.kernels.empty());
  if (is_draft && version.major >= 13) job.options.emplace_back("--Ofast-compile=max");
  for (const fs::path& folder : cuda_include_folders()) job.options.push_back("--include-path=" + folder.string());
  return job;
}

Product Compiler::run(const Job& job) const {
  const std::string options = join(job.options, "\n"), kernels = join(job.kernels, "\n");
  std::vector<std::string_view> parts{identity_, job.source, options, kernels};
  for (const auto& [name, content] : job.headers) parts.insert(parts.end(), {name, content});
  Product product = cache_.find_or_make(content_hash(parts), limits_.compile, [&] {
    const CoreLease core;
    return run_job(job, limits_);
  });
  if (!product.image.empty()) return product;
  const std::string log = without_usage(product.log);
  if (job.tool == CompileTool::nvrtc) throw Fault(Outcome::compile_error, first_error(log), log);
  if (job.tool == CompileTool::disassembler)
    throw Fault(Outcome::inconclusive, "nvdisasm failed: " + first_error(log), log);
  throw Fault(Outcome::inconclusive, "it compiles for a GPU but cannot be emulated: " + first_error(log), log);
}

std::vector<Product> Compiler::run_all(Build& build, const std::vector<Job>& jobs) const {
  const auto start = Clock::now();
  std::vector<Product> products(jobs.size());
  parallel_for(jobs.size(), core_count(), [&](size_t i) { products[i] = run(jobs[i]); });
  for (const Product& product : products) {
    const std::string warnings = without_usage(product.log);
    if (!contains(build.log, warnings)) build.log += warnings;
  }
  const Seconds time = Clock::now() - start;
  spdlog::debug("{} compiler passes took {:.2f} s", jobs.size(), time.count());
  build.time += time;
  return products;
}

Build Compiler::compile_plan(const Candidate& candidate, bool is_problem) const {
  check_size(candidate);
  check_includes(candidate, with_standard_names(interface_), library_);
  Build build{{candidate.source, resolve_knobs(candidate), candidate.headers}, is_problem};
  if (!is_problem && !has_plan(candidate)) {
    run_all(build, {nvrtc_job(build, "", {})});  // the file's own errors come first
    throw Fault(Outcome::compile_error,
                "the file has no plan: include <hone/plan.cuh> and define HONE_PLAN(Plan& plan, const Io& io), with "
                "the problem's struct for Io");
  }
  const std::string tail = is_problem ? problem_tail() : plan_tail();
  std::vector<Job> jobs;
  if (!is_problem || !target_.emulated) jobs.push_back(nvrtc_job(build, tail, {}));
  if (target_.emulated) jobs.push_back(host_job(build.candidate, interface_, target_.architecture, tail));
  build.program.images.push_back(run_all(build, jobs).back().image);
  return build;
}

void Compiler::compile_kernels(Build& build, std::vector<std::string> kernels) const {
  Program& program = build.program;
  std::ranges::sort(kernels);
  kernels.erase(std::unique(kernels.begin(), kernels.end()), kernels.end());
  for (const CompiledKernel& known : program.kernels) std::erase(kernels, known.usage.name);
  if (kernels.empty()) return;

  std::vector<Job> jobs;
  if (!build.is_problem || !target_.emulated) {
    for (const auto& group : group_kernels(kernels, build.is_problem)) {
      jobs.push_back(nvrtc_job(build, kernel_tail(group, false), group));
    }
  }
  if (target_.emulated)
    jobs.push_back(host_job(build.candidate, interface_, target_.architecture, kernel_tail(kernels, true)));
  const std::vector<Product> products = run_all(build, jobs);

  // NVRTC does not see a problem's kernels on the emulator.
  const bool has_ptx_of_wait = target_.architecture.ends_with('a') && !(build.is_problem && target_.emulated);
  const bool waits_unseen = !has_ptx_of_wait && has_wait_in_source(build.candidate);
  std::map<std::string, CompiledKernel> compiled;
  for (size_t j = 0; j < jobs.size(); ++j) {
    for (size_t i = 0; i < jobs[j].kernels.size(); ++i) {
      const std::string& name = jobs[j].kernels[i];
      const std::string& symbol = products[j].symbols.at(i);
      compiled[name] = {read_usage(products[j].log, symbol, name), program.images.size(), symbol, signature_symbol(i)};
      compiled[name].usage.waits_for_previous_step =
          waits_unseen || std::ranges::count(products[j].waiting, symbol) > 0;
    }
    for (const Slowdown& slowdown : read_slowdowns(products[j].log, products[j].symbols, jobs[j].kernels)) {
      if (std::ranges::count(build.slowdowns, slowdown) == 0) build.slowdowns.push_back(slowdown);
    }
    if (!target_.emulated || jobs[j].tool == CompileTool::host) program.images.push_back(products[j].image);
  }
  for (size_t i = 0; i < kernels.size(); ++i) {
    CompiledKernel kernel = compiled[kernels[i]];
    kernel.usage.name = kernels[i];
    if (target_.emulated) kernel = {kernel.usage, program.images.size() - 1, entry_symbol(i), signature_symbol(i)};
    program.kernels.push_back(kernel);
  }
}

Instrumented Compiler::instrument(const Build& build) const {
  MarkedCandidate marked = activate_marks(build.candidate, library_);
  std::vector<std::string> kernels;
  for (const CompiledKernel& kernel : build.program.kernels) kernels.push_back(kernel.usage.name);
  Build again{.candidate = std::move(marked.candidate), .program = {{build.program.images.front()}}};
  if (!target_.emulated) {
    compile_kernels(again, kernels);
    return {std::move(again.program), std::move(marked.phases)};
  }
  const Job job =
      host_job(again.candidate, interface_, target_.architecture, kernel_tail(kernels, true), Probes::costs);
  again.program.images.push_back(run(job).image);
  for (size_t i = 0; i < kernels.size(); ++i)
    again.program.kernels.push_back({build.program.kernels[i].usage, 1, entry_symbol(i), signature_symbol(i)});
  return {std::move(again.program), std::move(marked.phases)};
}

std::vector<Instruction> Compiler::disassemble(const Program& program, const CompiledKernel& kernel) const {
  return read_instructions(run(disassembly_job(program.images.at(kernel.image))).image, kernel.symbol);
}

}  // namespace hone
