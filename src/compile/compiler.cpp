#include "compile/compiler.h"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <mutex>

#include "compile/diagnostics.h"
#include "compile/toolkit.h"
#include "compile/unit.h"
#include "model/outcome.h"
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

void add_cuda_includes(Job& job, std::string_view flag) {
  for (const fs::path& folder : cuda_include_folders()) job.options.push_back(std::string(flag) + folder.string());
}

Job host_job(const Build& build, const std::string& tail) {
  const Candidate& candidate = build.candidate;
  Job job{Tool::host, unit_head(candidate.knobs) + for_emulator(candidate.source) + tail};
  job.options = split(
      "-std=c++20 -O1 -g1 -w -shared -fPIC -DHONE_EMULATOR -fno-strict-aliasing -fno-finite-loops -fno-exceptions "
      "-fno-threadsafe-statics -fsanitize=address,alignment,bounds -fno-sanitize-recover=all --param=asan-stack=0 "
      "-fmax-errors=5 -Wno-psabi",
      ' ');
  job.options.insert(job.options.begin(), host_compiler().program);
  add_cuda_includes(job, "-isystem");
  return job;
}

void check_source(const std::string& source, const Headers& headers) {
  if (source.size() > kSourceLimit) {
    throw Fault(Outcome::compile_error, fmt::format("the source is over the limit of {} MiB", kSourceLimit / kMiB));
  }
  check_includes(source, headers);
}

// Without this, the compiler would only complain of an undefined name in a file that the author has never seen.
void explain_missing_plan(const Fault& fault) {
  if (!contains(fault.what(), "entry.cu")) return;
  throw Fault(Outcome::compile_error,
              "the file has no plan: include <hone/plan.cuh> and define HONE_PLAN(Plan& plan, const Io& io), with the "
              "problem's struct for Io",
              fault.log);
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

// Warning 177 is about unused names, and each pass leaves most of a file unused.
std::vector<std::string> nvrtc_options() {
  return {"--std=c++20", "--device-as-default-execution-space", "--diag-suppress=177"};
}

Compiler::Compiler(const Headers& headers, Target target, const fs::path& cache_folder, const Limits& limits)
    : headers_(headers),
      nvrtc_headers_(with_standard_names(headers)),
      target_(std::move(target)),
      cache_(cache_folder),
      limits_(limits) {
  const NvrtcVersion version = nvrtc_version();
  identity_ = fmt::format("NVRTC {}.{}", version.major, version.minor);
  if (target_.emulated) identity_ += ", g++ " + host_compiler().version;
  std::vector<std::string_view> parts;
  for (const auto& [name, content] : headers_) parts.insert(parts.end(), {name, content});
  headers_hash_ = content_hash(parts);
}

Job Compiler::nvrtc_job(const Build& build, const std::string& tail, std::vector<std::string> kernels) const {
  Job job{Tool::nvrtc, unit_head(build.candidate.knobs) + build.candidate.source + tail, nvrtc_options(),
          std::move(kernels)};
  job.options.insert(job.options.end(),
                     {"--gpu-architecture=" + target_.architecture, "--ptxas-options=-v", "--generate-line-info"});
  // NVRTC's own cache starts the driver, and reports no register counts on a hit.
  static const NvrtcVersion version = nvrtc_version();
  if (version.major * 100 + version.minor >= 1209) job.options.emplace_back("--no-cache");
  if (target_.draft && version.major >= 13) job.options.emplace_back("--Ofast-compile=max");
  add_cuda_includes(job, "--include-path=");
  return job;
}

Product Compiler::run(const Job& job) const {
  const std::string key =
      content_hash({identity_, headers_hash_, job.source, join(job.options, "\n"), join(job.kernels, "\n")});
  if (std::optional<Product> cached = cache_.find(key)) return std::move(*cached);

  const CoreLease core;
  Product product = run_job(job, job.tool == Tool::host ? headers_ : nvrtc_headers_, limits_);
  if (!product.image.empty()) {
    cache_.store(key, product);
    return product;
  }
  const std::string log = without_usage(product.log);
  if (job.tool == Tool::nvrtc) throw Fault(Outcome::compile_error, first_error(log), log);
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
  check_source(candidate.source, nvrtc_headers_);
  Build build{{candidate.source, resolve_knobs(candidate)}, is_problem};
  const std::string tail = is_problem ? problem_tail() : plan_tail();
  std::vector<Job> jobs;
  if (!is_problem || !target_.emulated) jobs.push_back(nvrtc_job(build, tail, {}));
  if (target_.emulated) jobs.push_back(host_job(build, tail));
  try {
    build.program.images.push_back(run_all(build, jobs).back().image);
  } catch (const Fault& fault) {
    if (!is_problem) explain_missing_plan(fault);
    throw;
  }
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
  if (target_.emulated) jobs.push_back(host_job(build, kernel_tail(kernels, true)));
  const std::vector<Product> products = run_all(build, jobs);

  std::map<std::string, CompiledKernel> compiled;
  for (size_t j = 0; j < jobs.size(); ++j) {
    for (size_t i = 0; i < jobs[j].kernels.size(); ++i) {
      const std::string& name = jobs[j].kernels[i];
      const std::string& symbol = products[j].symbols.at(i);
      compiled[name] = {read_usage(products[j].log, symbol, name), program.images.size(), symbol, signature_symbol(i)};
    }
    if (!target_.emulated || jobs[j].tool == Tool::host) program.images.push_back(products[j].image);
  }
  for (size_t i = 0; i < kernels.size(); ++i) {
    CompiledKernel kernel = compiled[kernels[i]];
    kernel.usage.name = kernels[i];
    if (target_.emulated) kernel = {kernel.usage, program.images.size() - 1, entry_symbol(i), signature_symbol(i)};
    program.kernels.push_back(kernel);
  }
}

}  // namespace hone
