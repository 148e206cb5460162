#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/context.h"

namespace hone::cli {

// Where a command declares what it takes. A name without dashes is positional.
class Flags {
 public:
  virtual ~Flags() = default;

  virtual void describe(const std::string& summary, const std::string& example) = 0;
  virtual void required(const std::string& name, std::string& target, const std::string& help) = 0;
  virtual void option(const std::string& name, std::optional<std::string>& target, const std::string& help) = 0;
  virtual void repeated(const std::string& name, std::vector<std::string>& target, const std::string& help) = 0;
  virtual void flag(const std::string& name, bool& target, const std::string& help) = 0;

  // A flag that may have a value. Without one, the target is the empty string.
  virtual void flag(const std::string& name, std::optional<std::string>& target, const std::string& help) = 0;

  // Short for --set KEY=VALUE.
  virtual void setting(const std::string& name, const std::string& key, const std::string& help) = 0;
};

// `hone NAME` is commands/NAME.cpp, which defines `std::unique_ptr<Command> NAME_command()`. The build lists them.
class Command {
 public:
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  virtual int run(Context& context) = 0;
};

}  // namespace hone::cli
