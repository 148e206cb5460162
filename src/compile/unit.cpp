#include "compile/unit.h"

#include <fmt/core.h>

namespace hone {
namespace {

constexpr std::string_view kTailStart = "\n\n#line 1 \"entry.cu\"\n";

std::string entry(std::string_view body) {
  return fmt::format(
      "{}extern \"C\" HONE_EXPORTED __global__ void hone_plan_entry(int64_t* words, const int64_t* request) {{\n{}}}\n",
      kTailStart, body);
}

}  // namespace

std::string unit_head(const KnobValues& knobs) {
  std::string head = "#define HONE_KNOB_VALUES";
  for (const auto& [name, value] : knobs) head += fmt::format(" {{\"{}\", {}}},", name, value);
  return head + "\n#include <hone/prelude.cuh>\n#line 1 \"candidate.cu\"\n";
}

std::string plan_tail() {
  return entry(
      "  hone::detail::run_plan(hone_plan, words, request);  // needs HONE_PLAN(Plan&, const Io&), with the problem's "
      "struct for Io\n");
}

std::string problem_tail() {
  return entry(
      "  using hone::plan_format::Role;\n"
      "  const Role role = hone::detail::role_of(request);\n"
      "  if (role == Role::generate) hone::detail::run_plan(hone_generate, words, request);\n"
      "  if (role == Role::check) hone::detail::run_plan(hone_check, words, request);\n"
      "  if (role == Role::inspect) hone::detail::run_plan(hone_inspect, words, request);\n");
}

std::string signature_symbol(size_t index) { return fmt::format("hone_signature_{}", index); }
std::string entry_symbol(size_t index) { return fmt::format("hone_entry_{}", index); }

std::string kernel_tail(const std::vector<std::string>& kernels, bool emulated) {
  std::string tail = std::string(kTailStart) + "extern \"C\" {\n";
  for (size_t i = 0; i < kernels.size(); ++i) {
    tail +=
        fmt::format("HONE_EXPORTED __device__ hone::detail::Signature {} = hone::detail::kSignature<decltype(&{})>;\n",
                    signature_symbol(i), kernels[i]);
    if (emulated) {
      tail += fmt::format("HONE_EXPORTED void {}(void** arguments) {{ hone::emulator::invoke(&{}, arguments); }}\n",
                          entry_symbol(i), kernels[i]);
    }
  }
  return tail + "}\n";
}

}  // namespace hone
