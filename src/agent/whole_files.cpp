#include "agent/whole_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <ranges>
#include <string_view>

#include "agent/excerpts.h"
#include "agent/text_search.h"
#include "core/includes.h"
#include "core/outcome.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kMostVersions = 16;  // of the main file that are compared; a model that repeats itself has many more

bool is_other_language(const CodeBlock& block) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"sh", "bash", "shell", "console", "python", "py", "json", "yaml", "cmake", "ptx", "asm", "sass", "log"});
  return std::ranges::count(kOthers, block.language) > 0;
}

// Whether its name is that of a header, or of a file that no reply may write. Any other name, such as test.cu or
// run.sh, is that of an example, or is what the model calls the main file.
bool is_other_file(const CodeBlock& block) {
  const std::filesystem::path name(block.label.name);
  constexpr auto kHeaderEndings =
      std::to_array<std::string_view>({".cuh", ".h", ".hpp", ".hh", ".hxx", ".inl", ".inc"});
  return std::ranges::count(kHeaderEndings, name.extension().native()) > 0 || name.stem() == "problem" ||
         leaves_folder(block.label.name);
}

bool is_main_file(const CodeBlock& block) {
  return has_plan(block.text) && !is_other_language(block) && !(block.label.certain && is_other_file(block));
}

// Whether the block is a whole header, where a sentence only mentions the header's name.
bool is_mentioned_header(const EditedFiles& draft, const CodeBlock& block, const std::vector<CodeBlock>& blocks) {
  const std::string& name = block.label.name;
  if (has_plan(block.text)) return false;
  if (contains(block.text, "#pragma once") || contains(block.text, "#ifndef")) return true;
  const std::string include = "#include \"" + name + "\"\n";
  const bool is_new = !draft.find(name) && draft.with_source(include).headers.empty();
  return is_new && std::ranges::any_of(blocks, [&](const CodeBlock& other) { return contains(other.text, include); });
}

// A block that only repeats lines of a header, be it the kernel's or the library's, quotes it.
void write_header(EditedFiles& draft, const CodeBlock& block, std::vector<WholeFile>& written) {
  const std::string name = draft.find(block.label.name).value_or(block.label.name);
  const Headers known = draft.with_source("#include \"" + name + "\"\n").headers;
  if (known.contains(name)) {
    const std::string& old = known.at(name);
    const std::string_view first = std::string_view(block.text).substr(0, block.text.find('\n') + 1);
    const std::string code = block.text.substr(label_of(first).certain ? first.size() : 0);
    const bool guarded = contains(code, "#pragma once");
    if (has_lines(old, code) && (!guarded || has_lines(code, old))) return;
    if (!guarded && std::ranges::count(written, name, &WholeFile::name) > 0 && contains(old, "#pragma once")) return;
    if (omits_code(code, old)) {
      throw Fault(Outcome::bad_edit,
                  name + " has a comment in place of code that is to stay; send edits, or all of it");
    }
  }
  draft.write(name, block.text);
  written.push_back({name, block.line});
}

// The last version that is not a part of an earlier one, nor the old file shown for comparison.
const CodeBlock* choose_main_file(const EditedFiles& draft, const std::vector<CodeBlock>& blocks,
                                  bool has_other_changes) {
  std::vector<const CodeBlock*> versions;
  for (const CodeBlock& block : blocks | std::views::reverse) {
    if (versions.size() < kMostVersions && is_main_file(block)) versions.push_back(&block);
  }
  const std::string& parent = draft.text(kMainFile);
  const std::string parent_code = normalized_code(parent);
  const CodeBlock* chosen = nullptr;
  const CodeBlock* unchanged = nullptr;
  for (const CodeBlock* block : versions | std::views::reverse) {
    if (normalized_code(block->text) == parent_code) {
      unchanged = block;
      continue;
    }
    const Candidate candidate = draft.with_source(block->text);
    if (chosen != nullptr && is_excerpt(candidate, chosen->text)) continue;
    if (chosen != nullptr && has_lines(chosen->text, block->text) && !block->label.certain) continue;
    // A part of the old file can be the answer only where nothing better is.
    const bool has_better =
        has_other_changes || (chosen != nullptr && !is_excerpt(draft.with_source(chosen->text), parent));
    if (has_better && is_excerpt(candidate, parent)) continue;
    chosen = block;
  }
  return chosen != nullptr || has_other_changes ? chosen : unchanged;
}

}  // namespace

std::vector<WholeFile> write_whole_files(EditedFiles& draft, const std::vector<CodeBlock>& blocks, bool has_edits) {
  std::vector<WholeFile> written;
  size_t named = 0;
  for (const CodeBlock& block : blocks) {
    if (!is_other_file(block)) continue;
    if (++named > kHeaderLimit) throw Fault(Outcome::bad_edit, "the reply has more headers than a kernel can have");
    if (block.label.certain || is_mentioned_header(draft, block, blocks)) write_header(draft, block, written);
  }
  if (const CodeBlock* main = choose_main_file(draft, blocks, has_edits || !written.empty())) {
    draft.write(kMainFile, main->text);
    written.push_back({kMainFile, main->line});
  } else if (!has_edits && !written.empty()) {
    // To take the headers alone would drop a change in silence.
    for (const CodeBlock& block : blocks) {
      if (block.label.name != kMainFile || !block.label.certain || has_lines(draft.text(kMainFile), block.text) ||
          normalized_code(block.text) == fingerprint({draft.text(kMainFile)})) {
        continue;
      }
      throw Fault(Outcome::bad_edit, "the block for candidate.cu is only a part of it; send edits, or all of it");
    }
  }
  return written;
}

const CodeBlock* best_partial_file(const std::vector<CodeBlock>& blocks) {
  const CodeBlock* longest = nullptr;
  for (const CodeBlock& block : blocks) {
    const bool is_cuda = contains(block.text, ";") || contains(block.text, "__global__");
    if (!is_cuda || is_other_language(block) || (block.label.certain && is_other_file(block))) continue;
    if (longest == nullptr || block.text.size() > longest->text.size()) longest = &block;
  }
  return longest;
}

}  // namespace hone
