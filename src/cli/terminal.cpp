#include "cli/terminal.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "support/paths.h"
#include "support/text.h"

namespace hone::cli {
namespace {

std::mutex mutex;
std::string status;

// After the terminal has gone, a run still has a ledger to close, so a failed write is ignored.
void redraw(const std::string& above) {
  const std::string text = (has_status_line() ? "\r\033[K" : "") + above + status;
  std::fputs(text.c_str(), stderr);
}

size_t width(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0) != 0x80; }));
}

class SaySink : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    say((message.level >= spdlog::level::warn ? "warning: " : "") + fmt::to_string(message.payload));
  }
  void flush_() override {}
};

}  // namespace

void print(std::string_view text) { std::fputs(printable(text).c_str(), stdout); }

void print_line(std::string_view line, Color color) {
  static const bool colored =
      isatty(STDOUT_FILENO) != 0 && !environment_variable("NO_COLOR") && environment_variable("TERM") != "dumb";
  const std::string text = printable(line);
  std::puts((colored && color != Color::plain ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(color), text) : text)
                .c_str());
}

void say(std::string_view line) {
  const std::lock_guard lock(mutex);
  redraw(printable(line) + "\n");
}

bool has_status_line() {
  static const bool terminal = isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb";
  return terminal;
}

void set_status(std::string_view line) {
  if (!has_status_line()) return;
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const std::lock_guard lock(mutex);
  status = clip(printable(line), size.ws_col > 0 ? size.ws_col - 1U : 79U);  // a line that wraps cannot be erased
  redraw("");
}

void start_logging() {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("hone", std::make_shared<SaySink>()));
}

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    to_right_.push_back(heading.starts_with('>'));
    if (to_right_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> row) {
  for (std::string& cell : row) std::ranges::replace_if(cell, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  rows_.push_back(std::move(row));
}

std::string Table::text(std::string_view indent) const {
  std::vector<size_t> widths(to_right_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width(row[i]));
  }
  std::string result;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width(row[i]), ' ');
      line += (to_right_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    result += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return result;
}

}  // namespace hone::cli
