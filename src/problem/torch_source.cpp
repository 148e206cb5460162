#include "problem/torch_source.h"

#include <algorithm>
#include <cctype>

#include "problem/folder_files.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kMostFirstCaseBytes = 4 * kMiB;
const std::vector<std::string> kToleranceKeys{"rtol", "atol", "rms"};

Tolerance read_tolerance(const Yaml& yaml, Tolerance tolerance) {
  if (yaml["rtol"]) tolerance.rtol = yaml["rtol"].number(0);
  if (yaml["atol"]) tolerance.atol = yaml["atol"].number(0);
  if (yaml["rms"]) tolerance.rms = yaml["rms"].number(0);
  return tolerance;
}

void read_tolerances(const Yaml& yaml, const Contract& contract, TorchSource& source) {
  std::vector<std::string> keys = kToleranceKeys;
  for (const Tensor& output : contract.outputs) keys.push_back(output.name);
  yaml.allow_keys(keys);
  source.tolerance = read_tolerance(yaml, {});
  for (const auto& [name, own] : yaml.entries()) {
    if (std::ranges::count(kToleranceKeys, name) > 0) continue;
    own.allow_keys(kToleranceKeys);
    source.tolerances[name] = read_tolerance(own, source.tolerance);
  }
}

std::vector<Case> first_cases(const Problem& problem) {
  const Contract& contract = problem.contract;
  std::vector<Case> cases = problem.small;
  std::ranges::copy(problem.emulated, std::back_inserter(cases));
  std::ranges::copy(problem.every_family(problem.emulated.front().shape), std::back_inserter(cases));
  std::erase_if(cases, [&](const Case& input) {
    return contract.bytes(contract.inputs, input.shape) + contract.bytes(contract.outputs, input.shape) >
           kMostFirstCaseBytes;
  });
  return cases;
}

// The length of the string literal that the text starts with.
size_t literal_length(std::string_view text) {
  const std::string_view quotes = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
  size_t end = quotes.size();
  while (end < text.size() && !text.substr(end).starts_with(quotes)) end += text[end] == '\\' ? 2 : 1;
  return std::min(text.size(), end + quotes.size());
}

std::string without_comments(const std::string& python) {
  const std::string ended = python + "\n";
  std::string code;
  for (std::string_view rest = ended; !rest.empty();) {
    size_t length = 1;
    if (rest[0] == '#') {
      length = rest.find('\n');
    } else if (rest[0] == '\n') {
      code.erase(code.find_last_not_of(" \t\n") + 1).push_back('\n');
    } else {
      if (rest[0] == '"' || rest[0] == '\'') length = literal_length(rest);
      code += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return std::string(trim(code));
}

bool has_word(std::string text, const std::string& word) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  return contains(" " + text + " ", " " + word + " ");
}

void add_code(const TorchSource& source, const std::string& module, std::map<std::string, std::string>& found) {
  const std::string& code = found[module] = without_comments(source.modules.at(module));
  for (const auto& [name, text] : source.modules) {
    if (!found.contains(name) && has_word(code, name)) add_code(source, name, found);
  }
}

}  // namespace

TorchSource read_torch_source(const fs::path& folder, const Yaml& tolerance, const Problem& problem) {
  TorchSource source;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".py" || !is_identifier(path.stem().string())) continue;
    if (const auto text = read_source(path)) source.modules[path.stem()] = *text;
  }
  source.modules["problem"] = read_text(folder / "problem.py", kSourceLimit);
  read_tolerances(tolerance, problem.contract, source);
  source.first_cases = first_cases(problem);
  return source;
}

TorchModule read_module(const fs::path& folder, const Yaml& yaml, const Contract& contract) {
  yaml.allow_keys({"class", "inputs", "file"});
  TorchModule module{yaml.required("class").text(), yaml.required("inputs").texts()};
  if (!is_identifier(module.name)) throw yaml["class"].error("this is the name of a class, without its package");
  if (module.inputs.size() != contract.inputs.size() || !contract.arguments().empty())
    throw yaml["inputs"].error(
        "this says where a call has each of the problem's inputs, which must give every dimension");
  if (yaml["file"]) module.source = read_text(folder / yaml["file"].text(), kSourceLimit);
  return module;
}

std::map<std::string, std::string> code_in_use(const TorchSource& source) {
  std::map<std::string, std::string> found;
  add_code(source, "problem", found);
  return found;
}

}  // namespace hone
