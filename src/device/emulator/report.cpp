#include "device/emulator/report.h"

#include "core/candidate.h"
#include "support/text.h"

namespace hone::emulator {
namespace {

// "file:line" if the line is a frame of the stack in one of the candidate's own files.
std::string own_place(const std::string& line) {
  if (!trim(line).starts_with('#')) return "";
  const std::string place = replace_all(line.substr(line.rfind(' ') + 1), "./", "");
  const bool is_own = contains(place, ".cu:") || contains(place, ".cuh:") || contains(place, ".h:");
  return is_own && !place.starts_with('/') && !contains(place, "hone/") && !contains(place, "entry.cu:")
             ? clip(place, 240)
             : "";
}

}  // namespace

std::string summarize_report(const std::string& report, const std::string& ending) {
  std::string what = "the emulated kernel died (" + ending + ")";
  std::string in_main, in_header;
  for (const std::string& line : split_lines(report)) {
    if (contains(line, "runtime error: ")) return clip(line, 300);
    if (contains(line, ": Assertion `")) return clip(line.substr(line.find(": ") + 2), 300);
    if (contains(line, "AddressSanitizer: ILL")) what = "the kernel trapped";
    if (contains(line, "AddressSanitizer: SEGV")) what = "an illegal memory access";
    if (contains(line, "AddressSanitizer: stack-overflow")) what = "the stack overflowed";
    if (line.starts_with("READ of size")) what = "a read out of bounds";
    if (line.starts_with("WRITE of size")) what = "a write out of bounds";
    if (!in_main.empty()) continue;
    const std::string place = own_place(line);
    if (place.starts_with(kMainFile)) {
      in_main = " at " + place;
    } else if (in_header.empty() && !place.empty()) {
      in_header = " in " + place;
    }
  }
  return what + in_header + (in_header.empty() || in_main.empty() ? "" : ", called") + in_main;
}

}  // namespace hone::emulator
