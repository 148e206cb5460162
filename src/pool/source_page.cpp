#include "pool/source_page.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/text.h"

namespace hone {
namespace {

// The tool's columns, and what a warp waits for in each. Those that are not listed keep the tool's name.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kStalls{{
    {"stall_long_sb", "global memory"},
    {"stall_short_sb", "shared memory or special functions"},
    {"stall_barrier", "a barrier"},
    {"stall_membar", "a fence"},
    {"stall_math", "a busy math pipe"},
    {"stall_gmma", "wgmma"},
    {"stall_mio", "the queue to shared memory"},
    {"stall_lg", "the queue to global memory"},
    {"stall_wait", "the previous instruction's result"},
    {"stall_branch_resolving", "a branch"},
    {"stall_no_inst", "the instruction cache"},
    {"stall_imc", "the constant cache"},
    {"stall_drain", "its stores, at its end"},
    {"stall_not_selected", "its turn"},
    {"stall_selected", "nothing"},
}};

// Every cell is quoted, and none holds a quote.
std::vector<std::string> quoted_cells(const std::string& row) {
  const std::vector<std::string> parts = split(row, '"');
  std::vector<std::string> cells;
  for (size_t i = 1; i < parts.size(); i += 2) cells.push_back(parts[i]);
  return cells;
}

// Another column for each stall, as in "stall_math (Not Issued)", counts a part of the same samples.
Hotspot sampled_row(const std::vector<std::string>& columns, const std::vector<std::string>& cells) {
  Hotspot hotspot;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto count = static_cast<uint64_t>(parse_integer(replace_all(cells[i], ",", "")).value_or(0));
    if (columns[i] == "# Samples") hotspot.cost = count;
    if (count == 0 || !columns[i].starts_with("stall_") || contains(columns[i], "(")) continue;
    const auto* known = std::ranges::find_if(kStalls, [&](const auto& stall) { return stall.first == columns[i]; });
    hotspot.stalls[known != kStalls.end() ? std::string(known->second) : columns[i]] = count;
  }
  return hotspot;
}

}  // namespace

std::map<int64_t, Hotspot> read_source_page(std::string_view csv) {
  std::vector<std::string> columns;
  std::optional<int64_t> start;
  std::map<int64_t, Hotspot> samples;
  for (const std::string& row : split_lines(csv)) {
    const std::vector<std::string> cells = quoted_cells(row);
    if (cells.empty()) continue;
    if (cells.front() == "Address") columns = cells;
    if (cells.size() != columns.size() || !cells.front().starts_with("0x")) continue;
    int64_t address = 0;
    std::from_chars(&cells.front()[2], &cells.front().back() + 1, address, 16);
    if (!start) start = address;
    if (Hotspot hotspot = sampled_row(columns, cells); hotspot.cost > 0) samples[address - *start] = std::move(hotspot);
  }
  return samples;
}

}  // namespace hone
