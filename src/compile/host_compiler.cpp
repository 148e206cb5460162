#include "compile/host_compiler.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "support/paths.h"
#include "support/process.h"
#include "support/text.h"

namespace hone {
namespace {

// In the environment that a compile has, so that neither the user's language nor a CPATH changes the answer.
std::string ask(const std::vector<std::string>& command) {
  std::vector<std::string> whole{"/usr/bin/env", "-i"};
  for (const auto& [name, value] : scrubbed_environment()) whole.push_back(fmt::format("{}={}", name, value));
  whole.insert(whole.end(), command.begin(), command.end());
  return std::string(trim(run_program(whole).output));
}

HostCompiler find_host_compiler() {
  const std::optional<fs::path> found = find_program("g++");
  if (!found) throw Error("the emulator needs g++, which is not on PATH; run scripts/install");
  const std::string program = fs::absolute(*found);
  HostCompiler compiler{program, {}, ask({program, "-dumpfullversion"})};
  for (const std::string name : {"libasan.so", "libubsan.so"}) {
    if (compiler.sanitizers.emplace_back(ask({program, "-print-file-name=" + name})).starts_with('/')) continue;
    throw Error("the emulator needs {}, which {} lacks; run scripts/install", name, program);
  }
  return compiler;
}

// What follows `start` in each line that begins with it.
std::vector<std::string> lines_after(std::string_view start, const std::string& text) {
  std::vector<std::string> rests;
  for (const std::string& line : split_lines(text)) {
    if (line.starts_with(start)) rests.push_back(line.substr(start.size()));
  }
  return rests;
}

bool holds_home(const fs::path& folder) {
  std::error_code ignored;
  const fs::path home = fs::weakly_canonical(environment_variable("HOME").value_or("/"), ignored);
  return std::mismatch(folder.begin(), folder.end(), home.begin(), home.end()).first == folder.end();
}

std::vector<fs::path> find_paths(const std::string& program) {
  if (fs::canonical(program).parent_path() == "/usr/bin") return {};  // every sandbox has the system's own

  const std::string verbose = ask({program, "-xc++", "-E", "-v", "/dev/null"});
  std::vector<std::string> programs = lines_after("COLLECT_GCC=", verbose);  // `program` may be a script around it
  programs.push_back(program);
  for (const std::string name : {"cc1plus", "as", "collect2", "ld"}) {
    programs.push_back(ask({program, "-print-prog-name=" + name}));
  }

  std::vector<std::string> names;
  for (const std::string& name : programs) {
    names.push_back(contains(name, "/") ? name : find_program(name).value_or("").string());
    for (const std::string& line : split_lines(ask({"ldd", names.back()}))) {
      if (const size_t start = line.find('/'); start != std::string::npos) {
        names.push_back(line.substr(start, line.rfind(" (") - start));
      }
    }
  }
  for (const std::string& folder : lines_after(" /", verbose)) names.push_back("/" + folder);  // of the headers
  for (const char* list : {"COMPILER_PATH=", "LIBRARY_PATH="}) {
    for (const std::string& folders : lines_after(list, verbose)) {
      std::ranges::copy(split(folders, ':'), std::back_inserter(names));
    }
  }

  std::set<fs::path> paths;
  for (const std::string& name : names) {
    std::error_code missing;
    const fs::path path = fs::canonical(name, missing);
    if (!missing && name.starts_with('/') && !holds_home(path)) paths.insert(path);
  }
  return {paths.begin(), paths.end()};
}

}  // namespace

const HostCompiler& host_compiler() {
  static const HostCompiler compiler = find_host_compiler();
  return compiler;
}

const std::vector<fs::path>& host_compiler_paths() {
  static const std::vector<fs::path> paths = find_paths(host_compiler().program);
  return paths;
}

}  // namespace hone
