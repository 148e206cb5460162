#include "agent/reply.h"

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "agent/diffs.h"
#include "agent/edit_markers.h"
#include "agent/excerpts.h"
#include "agent/text_search.h"
#include "agent/whole_files.h"
#include "core/outcome.h"
#include "support/text.h"

namespace hone {
namespace {

// A server without a reasoning parser leaves the model's thoughts, and their drafts of code, in front of the answer.
std::vector<std::string> answer_lines(std::string_view reply) {
  std::string text = normalize_text(reply);
  for (const auto& [opening, closing] : {std::pair<std::string_view, std::string_view>{"<think>", "</think>"},
                                         {"<thinking>", "</thinking>"},
                                         {"[THINK]", "[/THINK]"}}) {
    if (const size_t end = text.rfind(closing); end != std::string::npos) text.erase(0, end + closing.size());
    if (trim(text).starts_with(opening)) return {};
  }
  return split_lines(text);
}

bool starts_code(const std::string& line) {
  const std::string_view text = trim(line);
  const auto starts = [&](std::string_view start) { return text.starts_with(start); };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"#include", "#pragma", "#define", "#if", "//", "/*", "__", "HONE_",
                                              "template ", "template<", "namespace ", "using ", "constexpr ", "static ",
                                              "struct ", "extern "},
      starts);
}

// A file with no Markdown around it, as from `hone tell`, perhaps after a line with the idea. Empty if it is not one.
std::string bare_file(const std::vector<std::string>& lines) {
  const auto first = std::ranges::find_if(lines, [](const std::string& line) { return !trim(line).empty(); });
  const auto start =
      first != lines.end() && trim(*first).ends_with(';') ? first : std::ranges::find_if(lines, starts_code);
  const std::string text = join({start, lines.end()}, "\n") + "\n";
  return has_plan(text) && contains(text, "{") ? text : "";
}

// A stray fence opens a block too, but one with neither a language nor code.
void require_closed(const std::vector<CodeBlock>& blocks, bool has_edits) {
  for (const CodeBlock& block : blocks) {
    if (block.closed || contains(block.text, kTakenEdit)) continue;
    const bool has_code = block.text.find_first_of("{}") != std::string::npos || contains(block.text, ";\n") ||
                          contains(block.text, "#include");
    if (has_code || !block.language.empty() || (blocks.size() == 1 && !has_edits)) {
      throw Fault(Outcome::truncated, "the reply ends inside a code block");
    }
  }
}

// Models restate an edit, and give a file both whole and as the edits that lead to it.
std::vector<Edit> without_repeats(const std::vector<Edit>& edits, const EditedFiles& before, const EditedFiles& draft,
                                  const std::vector<WholeFile>& files) {
  std::vector<Edit> kept;
  for (const Edit& edit : edits) {
    const auto repeats = [&](const Edit& other) {
      return other.search == edit.search && other.replacement == edit.replacement &&
             (!edit.file.certain || other.file.name == edit.file.name);
    };
    const auto covers = [&](const WholeFile& file) {
      if (edit.file.certain && draft.find(edit.file.name) != file.name) return false;
      const std::string& text = draft.text(file.name);
      const bool was_there = before.find(file.name) == file.name &&
                             !find_text(before.text(file.name), edit.search, Match::part_of_line).empty();
      if (file.line > edit.line) return edit.file.certain || was_there;
      const bool is_there = !find_text(text, edit.search, Match::part_of_line).empty();
      const bool is_made =
          trim(edit.replacement).empty() || !find_text(text, edit.replacement, Match::part_of_line).empty();
      return was_there && is_made && (!is_there || contains(edit.replacement, trim(edit.search)));
    };
    if (std::ranges::none_of(kept, repeats) && std::ranges::none_of(files, covers)) kept.push_back(edit);
  }
  return kept;
}

// Takes out the blocks that hold edits or diffs, and returns the edits of the diffs.
std::vector<Edit> take_diffs(std::vector<CodeBlock>& blocks) {
  std::erase_if(blocks, [](const CodeBlock& block) { return !block.closed || contains(block.text, kTakenEdit); });
  std::vector<Edit> edits;
  for (const CodeBlock& block : blocks) {
    if (is_diff(block)) std::ranges::move(edits_of_diff(block), std::back_inserter(edits));
  }
  std::erase_if(blocks, is_diff);
  return edits;
}

}  // namespace

std::string idea_of(std::string_view reply) {
  std::string first;
  bool before_code = true;
  for (const std::string& line : answer_lines(reply)) {
    before_code = before_code && !is_fence(line) && !opens_edit(line) && !line.starts_with("#include");
    const std::string plain = replace_all(line, "**", "");
    const std::string_view text =
        trim(std::string_view(plain).substr(std::min(plain.find_first_not_of("#/ "), plain.size())));
    if (lowercase(text).starts_with("idea:") && (before_code || !starts_code(line)))
      return clip(trim(text.substr(5)), 200);
    if (first.empty() && before_code && !label_of(line).certain) first = clip(text, 200);
  }
  return first;
}

Candidate candidate_from(std::string_view reply, const Candidate& parent, const Problem& problem,
                         const std::vector<std::string>& shown) {
  std::vector<std::string> lines = answer_lines(reply);
  std::vector<Edit> edits = take_edits(lines);
  std::vector<CodeBlock> blocks = find_code_blocks(lines);
  require_closed(blocks, !edits.empty());
  const bool has_markdown = !blocks.empty();
  const std::vector<Edit> diffs = take_diffs(blocks);

  const EditedFiles before(parent, problem, shown);
  EditedFiles draft = before;
  const std::vector<WholeFile> files = write_whole_files(draft, blocks, !edits.empty() || !diffs.empty());
  // Beside edits or the main file, a diff only explains them.
  if (edits.empty() && std::ranges::count(files, kMainFile, &WholeFile::name) == 0) edits = diffs;
  if (edits.size() > kEditLimit) throw too_many_edits();
  apply_edits(draft, without_repeats(edits, before, draft, files));
  if (!edits.empty() || !files.empty()) return draft.with_source(draft.text(kMainFile));

  if (const CodeBlock* partial = best_partial_file(blocks)) return draft.with_source(partial->text);
  const std::string bare = has_markdown ? "" : bare_file(lines);
  if (bare.empty()) throw Fault(Outcome::no_code, "the reply has neither a code block nor an edit");
  return draft.with_source(bare);
}

}  // namespace hone
