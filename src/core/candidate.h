#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

constexpr size_t kSourceLimit = size_t{1} << 20;

constexpr size_t kKnobLimit = 64, kKnobChoiceLimit = 256;

using KnobValues = std::map<std::string, int64_t>;

using Headers = std::map<std::string, std::string>;  // each file's text, by the name that includes it

constexpr const char* kMainFile = "candidate.cu";  // what messages and prompts call a candidate's `source`

// A set of files of device code, with values for their knobs. A knob that is not listed keeps its default.
struct Candidate {
  std::string source;  // the main file, which has the plan
  KnobValues knobs;
  // All that the main file includes, directly or not, apart from CUDA's headers and hone's interface. Nothing else is
  // there when it compiles, so it means the same whatever happens to kernels/. core/includes.h collects them.
  Headers headers;

  bool operator==(const Candidate&) const = default;
};

// The main file as kMainFile, and then the headers. The views point into the candidate.
std::vector<std::pair<std::string_view, std::string_view>> files_of(const Candidate& candidate);

// Whether they differ at most in their knobs' values.
inline bool same_files(const Candidate& a, const Candidate& b) {
  return a.source == b.source && a.headers == b.headers;
}

// HONE_KNOB(name, initial, {choices...}) in any of a candidate's files.
struct Knob {
  std::string name;
  int64_t initial = 0;
  std::vector<int64_t> choices;  // includes `initial`
};

// Throws a compile_error Fault that names the line of a malformed declaration.
std::vector<Knob> declared_knobs(const Candidate& candidate);

// Every declared knob with its value. Values that the source does not offer give way to its defaults.
KnobValues resolve_knobs(const Candidate& candidate);

// The child's knobs, with the parent's values of those whose defaults it has not changed. None if one is malformed.
KnobValues inherited_knobs(const Candidate& parent, Candidate child);

// Throws UsageError if the source has no such knob, or does not offer the value.
void check_knobs(const Candidate& candidate);

std::string to_string(const KnobValues& knobs);  // "kPanel=32 kWarps=8"

// Both are equal for code that differs only in comments and layout.
std::string normalized_code(std::string_view source);
std::string fingerprint(const Candidate& candidate);

}  // namespace hone
