#include <fmt/format.h>

#include "agent/edits.h"
#include "agent/excerpts.h"
#include "agent/prompt_files.h"
#include "core/includes.h"
#include "support/error.h"
#include "support/text.h"
#include "tools/tools.h"

namespace hone::tools {
namespace {

Candidate restored(const ToolInput& input, int64_t call) {
  if (call < 0 || call > input.call) throw UsageError("there has been no call {}", call);
  const Candidate* edited = input.episode.last_edit(call);
  return edited != nullptr ? *edited : input.parent;
}

void write_whole(EditedFiles& files, const std::string& name, const std::string& content) {
  const std::optional<std::string> known = files.find(name);
  if (content.size() > kSourceLimit) throw UsageError("the file is over the limit of {} MiB", kSourceLimit >> 20);
  if (known && omits_code(content, files.text(*known)))
    throw UsageError("`content` has a comment in place of code that is to stay; write it out, or use `search`");
  files.write(known.value_or(name), content);
}

Candidate changed(const ToolInput& input) {
  const ToolArguments& arguments = input.arguments;
  const Problem& problem = input.context.problem;
  const bool searches = !arguments.word("search").empty(), writes = !arguments.word("content").empty();
  if (searches && writes) throw UsageError("give either `search` and `replace`, or `content`");
  if (searches && !arguments.text("replace")) throw UsageError("`search` needs `replace`, which may be empty");
  if (!searches && !writes) {
    const std::optional<int64_t> call = arguments.integer("restore");
    if (!call) throw UsageError("give `search` and `replace`, or `content`, or `restore`");
    return restored(input, *call);
  }
  const std::string file = arguments.word("file");
  EditedFiles files(input.draft, problem, shown_headers(input.draft, problem));
  if (writes) write_whole(files, file.empty() ? kMainFile : file, arguments.text("content").value());
  if (searches)
    apply_edit(files, {arguments.text("search").value(), arguments.text("replace").value(), {file, !file.empty()}});
  Candidate draft = files.all();
  draft.headers.merge(with_headers(draft, problem.headers).headers);  // what it has begun to include
  return draft;
}

}  // namespace

ToolResult edit(const ToolInput& input) {
  Candidate draft = changed(input);
  draft.knobs.clear();
  if (same_files(draft, input.draft)) return {.text = "The draft is as it was."};
  std::vector<std::string> sizes;
  for (const auto& [name, text] : files_of(draft)) {
    const auto before = input.draft.headers.find(std::string(name));
    const bool same =
        name == kMainFile ? text == input.draft.source : before != input.draft.headers.end() && before->second == text;
    if (!same) sizes.push_back(fmt::format(" {} has {} lines.", name, split_lines(text).size()));
  }
  return {.effect = ToolResult::Effect::edited, .text = "Done." + join(sizes, ""), .kernel = draft};
}

}  // namespace hone::tools
