#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hone::cli {

// Results go to stdout, and progress to stderr. Both lose their control characters, since a model may have written
// them.
void print(std::string_view text);
void say(std::string_view line);

enum class Color { plain = 0, red = 31, green = 32, yellow = 33 };
void print_line(std::string_view line, Color color);  // plain unless stdout is a terminal and NO_COLOR is unset

// Shows a line below all that is said, until the next call. Does nothing unless stderr is a terminal.
void set_status(std::string_view line);
bool has_status_line();

void start_logging();  // sends spdlog through say()

// Columns that line up. A heading that starts with '>' aligns its column to the right.
class Table {
 public:
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> row);
  [[nodiscard]] std::string text(std::string_view indent = "") const;

 private:
  std::vector<bool> to_right_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace hone::cli
