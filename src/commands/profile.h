#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/project.h"

namespace hone {

struct ProfileRequest {
  fs::path script;
  std::vector<std::string> arguments;
  std::vector<std::string> modules;  // to make problems of, by name or class
  int64_t top = 5;                   // how many to choose if none is named
};

// Modules that one problem could serve.
struct ProfiledModule {
  std::string name;  // of the first
  std::string class_name;
  int64_t instances = 0, calls = 0;
  Micros time{};
  std::optional<Micros> saving;  // down to the floor; nothing if it cannot be a problem
  std::string problem;           // empty unless it was chosen
  std::string remark;            // why not
};

struct Profile {
  std::string device;   // empty for the CPU
  Micros time{};        // in all modules
  bool is_cut = false;  // the program was stopped early
  bool has_gradients = false;
  std::vector<ProfiledModule> modules;  // by saving
};

// Runs a program, and writes problems for its chosen modules. The list of them replaces the project's last one.
Profile profile_program(Project& project, const ProfileRequest& request);

struct ProfiledProblem {
  std::string problem;
  Micros saving{};
};

fs::path profile_file(const Project& project);

// That list. Throws UsageError if there is none.
std::vector<ProfiledProblem> profiled_problems(const Project& project);

}  // namespace hone
