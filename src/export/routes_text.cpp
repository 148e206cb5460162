#include "export/routes_text.h"

#include <fmt/format.h>

#include <map>

#include "compile/includes.h"
#include "core/banned_word.h"
#include "core/includes.h"
#include "core/outcome.h"
#include "export/python_text.h"
#include "support/error.h"
#include "support/text.h"

namespace hone {

Headers interface_for_nvrtc(Headers headers) {
  std::erase_if(headers, [](const auto& header) {
    return !is_interface_header(header.first) || header.first.starts_with("hone/emulator/");
  });
  return with_standard_names(std::move(headers));
}

namespace {

class RoutesWriter {
 public:
  explicit RoutesWriter(bool for_board) : for_board_(for_board) {}

  void add(const Route& route) {
    if (for_board_) refuse_banned_code(route);
    std::vector<std::string> knobs;
    for (const auto& [name, value] : resolve_knobs(route.candidate)) {
      knobs.push_back(fmt::format("{}: {}", python_string(name), value));
    }
    const std::string shape = route.shape ? fmt::format("[{}]", fmt::join(route.shape->dims, ", ")) : "None";
    const Candidate files = with_full_includes(route.candidate);
    const std::string source = text(files.source);
    const std::string note =
        route.origin + (route.champion ? ", " + format_time(route.champion->time, false, route.champion->error) : "");
    table_ += fmt::format("    Route({}, {}, {}, {{{}}}),{}\n", shape, source, headers(files.headers),
                          join(knobs, ", "), for_board_ && has_banned_word(note) ? "" : "  " + python_comment(note));
  }

  std::string finish(Headers interface) {
    // No kernel that a board takes can name such a header.
    if (for_board_) std::erase_if(interface, [](const auto& header) { return has_banned_word(header.first); });
    const std::string name = headers(interface);
    return fmt::format("{}INTERFACE = {}\n\nROUTES = [\n{}]\n", definitions_, name, table_);
  }

 private:
  static void refuse_banned_code(const Route& route) {
    try {
      for (const auto& [name, content] : files_of(route.candidate)) refuse_banned_word(content, std::string(name));
    } catch (const Fault& fault) {
      throw UsageError("{}: {}, or export with --no-board", route.origin, fault.what());
    }
  }

  // The name of a variable with this value, which is defined at its first use.
  std::string variable(const std::string& kind, const std::string& value) {
    std::map<std::string, size_t>& known = numbers_[kind];
    const auto [entry, is_new] = known.try_emplace(value, known.size());
    std::string name = fmt::format("{}_{}", kind, entry->second);
    if (is_new) definitions_ += fmt::format("{} = {}\n\n", name, value);
    return name;
  }

  std::string text(const std::string& content) {
    return variable("TEXT", python_long_string(for_board_ ? without_banned_comments(content) : content));
  }

  std::string headers(const Headers& files) {
    std::string lines;
    for (const auto& [name, content] : files) lines += fmt::format("    {}: {},\n", python_string(name), text(content));
    return files.empty() ? "{}" : variable("HEADERS", "{\n" + lines + "}");
  }

  bool for_board_;
  std::map<std::string, std::map<std::string, size_t>> numbers_;  // by kind and value
  std::string definitions_, table_;
};

}  // namespace

std::string routes_text(const Problem& problem, const std::vector<Route>& routes, bool for_board) {
  RoutesWriter writer(for_board);
  for (const Route& route : routes) writer.add(route);
  return writer.finish(interface_for_nvrtc(problem.headers));
}

}  // namespace hone
