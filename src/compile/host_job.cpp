#include "compile/host_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/host_source.h"
#include "compile/includes.h"
#include "compile/stand_ins.h"
#include "compile/toolkit.h"
#include "compile/unit.h"
#include "core/tokens.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr std::string_view kLanguage =
    "-std=c++20 -O1 -g1 -w -DHONE_EMULATOR -fno-strict-aliasing -fno-finite-loops -fno-exceptions "
    "-fno-threadsafe-statics -fmax-errors=5 -Wno-psabi";

// Shared memory that no code writes must still be read from memory, where the poison is.
constexpr std::string_view kChecks =
    "-fsanitize=address,alignment,bounds -fno-sanitize-recover=all --param=asan-stack=0 -fno-ipa-reference "
    "-fno-ipa-reference-addressable";

// The sanitizer for Linux's own code leaves each access to a function that the program defines.
constexpr std::string_view kCosts =
    "-fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0 -fsanitize-coverage=trace-pc";

// Only what the tail reaches is compiled. The process that loads it already has the other libraries.
constexpr std::string_view kLinking = "-shared -fPIC -fwhole-program -pipe -nodefaultlibs -lm -lgcc";

bool names_std(const Candidate& candidate) {
  return std::ranges::any_of(files_of(candidate), [](const auto& file) {
    return contains(file.second, "std") && std::ranges::count(code_tokens(file.second), "std", &Token::text) > 0;
  });
}

// What for_emulator() has renamed. Files without it get one image for all cards.
std::vector<std::string> device_macros(const std::string& architecture) {
  const int capability = std::stoi(architecture.substr(architecture.find('_') + 1));
  const NvrtcVersion version = nvrtc_version();
  std::vector<std::string> macros{"-DHONE__CUDACC__", "-DHONE__CUDACC_RTC__",
                                  fmt::format("-DHONE__CUDA_ARCH__={}0", capability),
                                  fmt::format("-DHONE__CUDACC_VER_MAJOR__={}", version.major),
                                  fmt::format("-DHONE__CUDACC_VER_MINOR__={}", version.minor)};
  if (architecture.ends_with('a')) macros.push_back(fmt::format("-DHONE__CUDA_ARCH_FEAT_SM{}_ALL", capability));
  return macros;
}

}  // namespace

Job host_job(const Candidate& given, const Headers& interface, const std::string& architecture, const std::string& tail,
             Probes probes) {
  const Candidate candidate = with_full_includes(given, fmt::format("{}/", kSourceFolder));
  Job job{CompileTool::host, unit_head(candidate.knobs) + for_emulator(candidate.source) + tail};
  bool has_device_macros = contains(job.source, "HONE__CUDA");
  for (const auto& [name, text] : with_emulated_names(interface)) job.headers["interface/" + name] = text;
  for (const auto& [name, text] : candidate.headers) {
    const std::string rewritten = fmt::format("#line 1 \"{}\"\n{}", name, for_emulator(text));
    has_device_macros = has_device_macros || contains(rewritten, "HONE__CUDA");
    job.headers[fs::path(kSourceFolder) / name] = rewritten;
  }

  // The candidate's folder is not searched, so none of its headers can stand in for one of the system's.
  job.options = split(
      fmt::format("{} {} {} -Iinterface -I.", kLanguage, probes == Probes::checks ? kChecks : kCosts, kLinking), ' ');
  job.options.insert(job.options.begin(), host_compiler().program);
  for (const fs::path& folder : cuda_include_folders()) job.options.push_back("-isystem" + folder.string());
  if (names_std(candidate)) job.options.emplace_back("-DHONE_NAMES_STD");
  if (has_device_macros) std::ranges::copy(device_macros(architecture), std::back_inserter(job.options));
  return job;
}

}  // namespace hone
