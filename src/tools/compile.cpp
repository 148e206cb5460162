// The tools that compile the draft: `compile` and `finish`.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "support/error.h"
#include "support/text.h"
#include "tools/reports.h"
#include "tools/tools.h"

namespace hone::tools {
namespace {

// "FFMA 512, LDS 64", the commonest first.
std::string instruction_mix(const std::vector<std::string>& instructions) {
  std::map<std::string, int> counts;
  for (const std::string& instruction : instructions) {
    std::string_view rest = trim(instruction);
    if (rest.starts_with('@')) rest = trim(rest.substr(std::min(rest.find(' '), rest.size())));
    if (!rest.empty() && !rest.ends_with(':')) ++counts[std::string(rest.substr(0, rest.find_first_of(". ")))];
  }
  std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int>::second);
  std::vector<std::string> parts;
  for (const auto& [name, count] : sorted) parts.push_back(fmt::format("{} {}", name, count));
  return join(parts, ", ");
}

std::string listing_text(const Compilation& compiled, const std::string& wanted, int64_t first) {
  if (compiled.listings.empty()) return section("There is no machine code to show:", compiled.why_no_listings);
  auto listing = std::ranges::find(compiled.listings, wanted, &Compilation::Listing::kernel);
  if (listing == compiled.listings.end())
    listing = std::ranges::find_if(compiled.listings, [&](const auto& one) { return one.kernel.starts_with(wanted); });
  if (listing == compiled.listings.end()) return fmt::format("\nNone of them is called {}.\n", clip(wanted, 100));
  return section("Its instructions, as often as each is written:", instruction_mix(listing->instructions)) + "\n" +
         page_of("SASS of " + listing->kernel, listing->instructions, first);
}

bool has_passed(const Episode& episode, const Candidate& kernel) {
  return std::ranges::any_of(episode.steps(), [&](const Episode::Step& step) {
    return step.has(ToolResult::Effect::passed) && step.result->kernel == kernel;
  });
}

// Only a draft that does not compile is held back. All else is for the judge to say.
void require_compiles(const ToolInput& input, const Candidate& kernel) {
  try {
    input.context.compiler->compile(kernel, input.turn.shape, false);
  } catch (const Fault& fault) {
    if (fault.outcome == Outcome::compile_error && fault.cause == Cause::other)
      throw Fault(fault.outcome, fmt::format("the draft was not handed in: {}", fault.what()), fault.log);
  } catch (const Error&) {
    return;  // this machine cannot compile without the device
  }
}

}  // namespace

ToolResult compile(const ToolInput& input) {
  const std::string sass = input.arguments.word("sass");
  const Candidate kernel = input.kernel();
  const Shape shape = tested_shape(input);
  Compilation compiled;
  try {
    compiled = input.context.compiler->compile(kernel, shape, !sass.empty());
  } catch (const Error& error) {
    return {ToolResult::Effect::refused, fmt::format("{}\n`check` compiles the draft too.", error.what())};
  }
  const std::string usage = kernel_lines(compiled.kernels);
  ToolResult result{.text = "It compiles.\n" + usage + section("Warnings:", compiled.log),
                    .summary = clip(replace_all(std::string(trim(usage)), "\n", "; "), 300)};
  if (!sass.empty()) result.text += listing_text(compiled, sass, input.arguments.integer("from_line").value_or(1));
  return result;
}

ToolResult finish(const ToolInput& input) {
  const Candidate kernel = input.kernel();
  const bool is_new = !same_files(kernel, input.parent);
  if (is_new && !has_passed(input.episode, kernel)) require_compiles(input, kernel);
  return {.effect = ToolResult::Effect::finished,
          .text = "The draft is handed in, and the episode is over.",
          .summary = clip(replace_all(input.arguments.word("idea"), "\n", " "), 200),
          .kernel = kernel};
}

}  // namespace hone::tools
