#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"
#include "judge/self_test.h"

namespace hone {

struct ListedProblem {
  std::string name;
  std::string title;  // or why it does not load
  std::string board;
  fs::path folder;
};

std::vector<ListedProblem> list_problems();

enum class ReferenceKind { torch, cuda };

struct NewProblemRequest {
  std::string name;
  std::optional<ReferenceKind> reference;  // nothing: PyTorch, where Python has it
};

struct ImportProblemRequest {
  std::string source;               // as draft_from() takes it
  std::optional<std::string> name;  // nothing: one that the source suggests
};

struct CreatedProblem {
  std::string name;
  std::string selector;  // what --problem takes to find it
  fs::path folder;
  std::vector<std::string> files;
  bool blank = false;                // it has no kernel yet
  std::vector<std::string> choices;  // what an importer has chosen
  std::string missing_torch;         // why the reference is in CUDA, if the request left that open
};

// Each writes a whole folder or nothing.
CreatedProblem new_problem(const NewProblemRequest& request);
CreatedProblem import_problem(const ImportProblemRequest& request);

struct CheckProblemRequest {
  std::optional<std::string> problem;  // nothing: the project's
};

struct ProblemCheck {
  SelfTest test;
  std::vector<Case> scored_on_gpu, scored_on_emulator;
  std::vector<Stress> idle_stresses;       // listed, but the reference is not sure of their result
  std::string tolerance;                   // in words
  std::vector<std::string> loosely_bound;  // outputs that share their tolerance with one of a narrower type

  [[nodiscard]] bool ok() const;
};

ProblemCheck check_problem(Project& project, const CheckProblemRequest& request);

}  // namespace hone
