#include "search/reply.h"

#include <algorithm>

#include "model/outcome.h"
#include "search/edits.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kMostEdits = 200;

// A server without a reasoning parser leaves the model's thoughts, and their drafts of code, in front of the answer.
std::vector<std::string> answer_lines(std::string_view reply) {
  const std::string text = normalize_text(reply);
  const size_t end = text.rfind("</think>");
  if (end != std::string::npos) return split_lines(text.substr(end + 8));
  return trim(text).starts_with("<think>") ? std::vector<std::string>() : split_lines(text);
}

bool is_marker(std::string_view line, char mark, std::string_view word) {
  line = trim(line);
  const size_t marks = std::min(line.find_first_not_of(mark), line.size());
  return marks >= 5 && marks <= 9 && trim(line.substr(marks)) == word;
}

std::vector<Edit> find_edits(const std::vector<std::string>& lines) {
  std::vector<Edit> edits;
  std::string* open = nullptr;
  for (const std::string& line : lines) {
    const bool searching = open != nullptr && open == &edits.back().search;
    if (open == nullptr) {
      if (is_marker(line, '<', "SEARCH")) open = &edits.emplace_back().search;
    } else if (searching && is_marker(line, '=', "")) {
      open = &edits.back().replacement;
    } else if (is_marker(line, '>', "REPLACE") || is_marker(line, '<', "SEARCH")) {
      if (searching || contains(line, "SEARCH")) {
        throw Fault(Outcome::bad_edit, "an edit needs <<<<<<< SEARCH, ======= and >>>>>>> REPLACE, in that order");
      }
      open = nullptr;
    } else {
      *open += line + "\n";
    }
  }
  if (open != nullptr) throw Fault(Outcome::truncated, "the reply ends inside an edit");
  if (edits.size() > kMostEdits)
    throw Fault(Outcome::bad_edit, "the reply has over 200 edits; send the whole file instead");
  return edits;
}

// The last block with a plan is the answer: earlier ones are drafts or excerpts. Failing that, the longest that looks
// like CUDA, so that the compiler can say what it lacks.
std::string find_file(const std::vector<std::string>& lines) {
  std::vector<std::string> blocks;
  size_t fence = 0;  // the length of the open one
  for (const std::string& line : lines) {
    const std::string_view bare = trim(line);
    const size_t ticks = std::min(bare.find_first_not_of('`'), bare.size());
    if (fence == 0 && ticks >= 3 && !contains(bare.substr(ticks), "`")) {
      fence = ticks;
      blocks.emplace_back();
    } else if (fence > 0 && ticks >= fence && ticks == bare.size()) {
      fence = 0;
    } else if (fence > 0) {
      blocks.back() += line + "\n";
    }
  }
  if (fence > 0) throw Fault(Outcome::truncated, "the reply ends inside a code block");

  const auto planned =
      std::find_if(blocks.rbegin(), blocks.rend(), [](const auto& block) { return contains(block, "HONE_PLAN"); });
  if (planned != blocks.rend()) return *planned;
  std::erase_if(blocks,
                [](const std::string& block) { return !contains(block, ";") && !contains(block, "__global__"); });
  if (blocks.empty()) throw Fault(Outcome::no_code, "the reply has neither a code block nor an edit");
  return std::ranges::max(blocks, {}, &std::string::size);
}

}  // namespace

std::string idea_of(std::string_view reply) {
  std::string first;
  for (const std::string& line : answer_lines(reply)) {
    if (line.starts_with("```") || is_marker(line, '<', "SEARCH")) break;
    const std::string plain = replace_all(line, "**", "");
    const std::string_view text =
        trim(std::string_view(plain).substr(std::min(plain.find_first_not_of("# "), plain.size())));
    if (lowercase(text).starts_with("idea:")) return clip(trim(text.substr(5)), 200);
    if (first.empty()) first = clip(text, 200);
  }
  return first;
}

std::string source_from(std::string_view reply, const std::string& parent) {
  const std::vector<std::string> lines = answer_lines(reply);
  const std::vector<Edit> edits = find_edits(lines);
  return edits.empty() ? find_file(lines) : apply_edits(parent, edits);
}

}  // namespace hone
