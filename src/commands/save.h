#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"

namespace hone {

struct SaveRequest {
  std::optional<AttemptId> attempt;  // nothing: the champion of `shape`, or the only champion
  std::optional<std::string> shape;
  std::optional<std::string> name;  // nothing: "attempt_12"
};

struct SaveResult {
  AttemptId attempt{};
  std::vector<fs::path> files;  // the main file first
  std::vector<Shape> listed;    // the shapes for which champions.yaml now names it
};

// Writes a correct attempt into its problem's folder, with its knobs' values as their defaults. That is NAME.cu, or, if
// it has headers of its own, a folder NAME with NAME.cu and those headers, so that no other kernel changes. Where it is
// a GPU's champion, champions.yaml gets it too. Throws UsageError rather than replace a file.
SaveResult save(Project& project, const SaveRequest& request);

}  // namespace hone
