#pragma once

#include "commands/project.h"

namespace hone::cli {

// The flags that every command takes.
struct Options : ProjectOptions {
  bool json = false;
};

// The project that a command line names, and how the user wants to see results.
class Context : public Project {
 public:
  explicit Context(const Options& options) : Project(options), json_(options.json) {}

  [[nodiscard]] bool json() const { return json_; }

 private:
  bool json_;
};

// "12" or "#12". Throws UsageError otherwise.
int64_t parse_id(const std::string& text, const std::string& of_what = "an attempt");
int64_t parse_count(const std::string& text, const std::string& flag);

}  // namespace hone::cli
