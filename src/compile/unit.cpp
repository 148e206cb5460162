#include "compile/unit.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/tokens.h"

namespace hone {
namespace {

constexpr std::string_view kTailStart = "\n\n#line 1 \"entry.cu\"\n";

std::string entry(std::string_view body) {
  return fmt::format(
      "{}extern \"C\" __global__ void hone_plan_entry(int64_t* words, const int64_t* request) {{\n{}}}\n", kTailStart,
      body);
}

}  // namespace

std::string unit_head(const KnobValues& knobs) {
  std::string head = "#define HONE_KNOB_VALUES";
  for (const auto& [name, value] : knobs) head += fmt::format(" {{\"{}\", {}}},", name, value);
  return head + "\n#include <hone/prelude.cuh>\n#line 1 \"candidate.cu\"\n";
}

std::string plan_tail() { return entry("  hone::detail::run_plan(hone_plan, words, request);\n"); }

std::string problem_tail() {
  return entry(
      "  if (request[0] == 1) hone::detail::run_plan(hone_generate, words, request);\n"
      "  if (request[0] == 2) hone::detail::run_plan(hone_check, words, request);\n"
      "  if (request[0] == 3) hone::detail::run_plan(hone_inspect, words, request);\n");
}

std::string signature_symbol(size_t index) { return fmt::format("hone_signature_{}", index); }
std::string entry_symbol(size_t index) { return fmt::format("hone_entry_{}", index); }

std::string kernel_tail(const std::vector<std::string>& kernels, bool emulated) {
  std::string tail = std::string(kTailStart) + "extern \"C\" {\n";
  for (size_t i = 0; i < kernels.size(); ++i) {
    tail += fmt::format("__device__ hone::detail::Signature {} = hone::detail::kSignature<decltype(&{})>;\n",
                        signature_symbol(i), kernels[i]);
    if (emulated) {
      tail += fmt::format("void {}(void** arguments) {{ hone::emulator::invoke(&{}, arguments); }}\n", entry_symbol(i),
                          kernels[i]);
    }
  }
  return tail + "}\n";
}

std::string for_emulator(const std::string& source) {
  const std::vector<Token> tokens = code_tokens(source);
  std::string result;
  const char* copied = source.data();
  for (auto start = tokens.begin(); tokens.end() - start > 6; ++start) {
    if (start->text != "extern" || start[1].text != "__shared__") continue;
    const auto end = std::find_if(start, tokens.end(), [](const Token& token) { return token.text == ";"; });
    if (end == tokens.end() || end[-1].text != "]" || end[-2].text != "[") continue;
    auto type = start + 2;
    if (type->text == "__align__" || type->text == "alignas") type += 4;
    if (type >= end - 3) continue;
    const std::string_view element(type->text.begin(), end[-3].text.begin());
    result.append(copied, &start->text.front());
    result += fmt::format("static {0}* const& {1} = reinterpret_cast<{0}* const&>(hone_runtime.shared)", element,
                          end[-3].text);
    copied = end->text.data();
  }
  return result.append(copied, source.data() + source.size());
}

}  // namespace hone
