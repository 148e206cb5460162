#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

constexpr size_t kSourceLimit = size_t{1} << 20;

using KnobValues = std::map<std::string, int64_t>;

// One file of device code, with values for its knobs. A knob that is not listed keeps its default.
struct Candidate {
  std::string source;
  KnobValues knobs;

  bool operator==(const Candidate&) const = default;
};

// HONE_KNOB(name, initial, {choices...}) in a candidate's source.
struct Knob {
  std::string name;
  int64_t initial = 0;
  std::vector<int64_t> choices;  // includes `initial`
};

// Throws a compile_error Fault that names the line of a malformed declaration.
std::vector<Knob> declared_knobs(std::string_view source);

// Every declared knob with its value. Values that the source does not offer give way to its defaults.
KnobValues resolve_knobs(const Candidate& candidate);

// Throws UsageError if the source has no such knob, or does not offer the value.
void check_knobs(const Candidate& candidate);

std::string to_string(const KnobValues& knobs);  // "kPanel=32 kWarps=8"

// Equal for candidates that differ only in comments and layout.
std::string fingerprint(const Candidate& candidate);

}  // namespace hone
