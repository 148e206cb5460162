#include "commands/written_folder.h"

#include <algorithm>
#include <ranges>

#include "support/error.h"
#include "support/hash.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr const char* kHashList = ".hone-files";  // each line is a hash, a space and a name
constexpr size_t kMostFileBytes = 256 * kMiB;

}  // namespace

WrittenFolder::WrittenFolder(fs::path folder, bool force) : folder_(std::move(folder)), force_(force) {
  if (fs::exists(folder_) && !fs::is_directory(folder_))
    throw UsageError("{} is a file; name a folder", folder_.string());
  if (!fs::exists(folder_ / kHashList)) return;
  for (const std::string& line : split_lines(read_text(folder_ / kHashList, 16 * kMiB))) {
    const size_t space = line.find(' ');
    const fs::path name = line.substr(space + 1);
    const bool is_inside = name.is_relative() && std::ranges::count(name, fs::path("..")) == 0;
    if (space != std::string::npos && is_inside) hashes_.emplace(name, line.substr(0, space));
  }
}

void WrittenFolder::require_replaceable(std::vector<std::string> names) const {
  std::ranges::copy(std::views::keys(hashes_), std::back_inserter(names));
  for (const std::string& name : names) {
    if (force_ || !fs::exists(folder_ / name)) continue;
    const std::string hash = content_hash({read_bytes(folder_ / name, kMostFileBytes)});
    const auto [first, end] = hashes_.equal_range(name);
    if (std::any_of(first, end, [&](const auto& entry) { return entry.second == hash; })) continue;
    throw UsageError("{} exists, and is not as hone wrote it; name another folder, or replace it with --force",
                     (folder_ / name).string());
  }
}

bool WrittenFolder::mentions(const std::string& name, std::string_view text) const {
  return fs::exists(folder_ / name) && contains(read_bytes(folder_ / name, kMostFileBytes), text);
}

void WrittenFolder::replace(const std::map<std::string, std::string>& files) const {
  const auto names = std::views::keys(files);
  require_replaceable({names.begin(), names.end()});
  std::string before, after;
  for (const auto& [name, hash] : hashes_) before += fmt::format("{} {}\n", hash, name);
  for (const auto& [name, content] : files) after += fmt::format("{} {}\n", content_hash({content}), name);
  write_file(folder_ / kHashList, before + after);  // a kill may leave either version of a file
  for (const auto& [name, content] : files) write_file(folder_ / name, content);
  for (const std::string& name : std::views::keys(hashes_)) {
    if (!files.contains(name)) fs::remove(folder_ / name);
  }
  write_file(folder_ / kHashList, after);
}

}  // namespace hone
