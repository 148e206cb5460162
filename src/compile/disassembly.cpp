#include "compile/disassembly.h"

#include <fmt/core.h>

#include <charconv>

#include "compile/toolkit.h"
#include "support/error.h"
#include "support/paths.h"
#include "support/text.h"

namespace hone {
namespace {

fs::path find_nvdisasm() {
  for (const fs::path& folder : {cuda_root() / "bin", data_root() / "bin", data_root() / ".deps/bin"}) {
    if (fs::exists(folder / "nvdisasm")) return folder / "nvdisasm";
  }
  if (const std::optional<fs::path> on_path = find_program("nvdisasm")) return *on_path;
  throw Error("nvdisasm is missing; run scripts/install, or put the CUDA Toolkit's on PATH");
}

// From `//## File "a.cu", line 3 inlined at "a.cu", line 5`. The caller has the next such line.
std::string annotated_place(std::string_view line) {
  constexpr std::string_view kBetween = "\", line ";
  const size_t start = line.find('"') + 1, end = line.find(kBetween);
  if (end == std::string_view::npos) return "";
  const std::string_view rest = line.substr(end + kBetween.size());
  return fmt::format("{}:{}", line.substr(start, end - start), rest.substr(0, rest.find(' ')));
}

// From `/*0060*/    @!P0 EXIT ;`.
Instruction listed_instruction(std::string_view line) {
  const size_t end = line.find("*/");
  const std::string_view rest = line.substr(end + 2);
  Instruction instruction{std::string(trim(rest.substr(0, rest.rfind(';'))))};
  std::from_chars(&line[2], &line[end], instruction.offset, 16);
  return instruction;
}

}  // namespace

Job disassembly_job(const std::string& cubin) {
  return {
      CompileTool::disassembler, cubin, {fs::canonical(find_nvdisasm()), "--print-code", "--print-line-info-inline"}};
}

std::vector<Instruction> read_instructions(std::string_view listing, const std::string& symbol) {
  const std::string label = fmt::format("\n.text.{}:\n", symbol);
  const size_t start = listing.find(label);
  if (start == std::string_view::npos) return {};
  listing.remove_prefix(start + label.size());

  std::vector<Instruction> instructions;
  std::vector<std::string> places;
  bool places_are_used = false;
  for (const std::string& whole : split_lines(listing.substr(0, listing.find("\n//---")))) {
    const std::string_view line = trim(whole);
    if (line.starts_with("//## File")) {
      if (std::exchange(places_are_used, false)) places.clear();
      places.push_back(annotated_place(line));
    } else if (line.starts_with("/*") && contains(line, "*/")) {
      instructions.emplace_back(listed_instruction(line)).places = places;
      places_are_used = true;
    } else if (line.ends_with(':') && !instructions.empty()) {
      instructions.push_back({std::string(line)});
    }
  }
  while (!instructions.empty() && (instructions.back().offset < 0 || instructions.back().text == "NOP"))
    instructions.pop_back();
  return instructions;
}

}  // namespace hone
