#include "tools/tools.h"

#include <algorithm>

#include "core/includes.h"

namespace hone {
namespace {

const std::vector<EpisodeTool>& catalogue() {
  using enum ToolParameter::Type;
  using Needs = EpisodeTool::Needs;
  static const ToolParameter knobs{"knobs", text, R"(Values for this call only, as in "kTile=32 kWarps=8")"};
  static const ToolParameter shape{"shape", text, "Another shape than this turn's"};
  static const ToolParameter from_line{"from_line", integer, "The first line to show"};
  static const std::vector<EpisodeTool> all{
      {{"read",
        "Shows a file of the draft, a header of the library, or an earlier attempt. Without arguments it lists them "
        "all.",
        {{"file", text, "As in candidate.cu or hone/memory.cuh"},
         {"attempt", integer, "An attempt's number: its verdict, or with `file` that file of it"},
         from_line,
         {"find", text, "Show only the lines with this text, in every file if none is named"}}},
       Needs::nothing,
       tools::read},
      {{"edit",
        "Changes the draft: replaces `search` by `replace`, or writes a whole file as `content`, or goes back with "
        "`restore`. A new header (NAME.cuh) is added by writing it, and one that nothing includes is left out. Several "
        "edits and a test can go in one message.",
        {{"file", text, "The default is candidate.cu, or for `search` the file that has the text"},
         {"search", text, "Lines that together occur exactly once, without line numbers"},
         {"replace", text, "What takes their place"},
         {"content", text, "The whole file"},
         {"restore", integer, "Makes the draft what it was after the call of this number; 0 is the start"}}},
       Needs::nothing,
       tools::edit},
      {{"compile",
        "Compiles the draft without using the GPU: errors, warnings, and each kernel's registers, spills and shared "
        "memory. The tools that run the draft compile it too.",
        {{"sass", text, "A kernel's name, or its start: also show its instruction mix and its machine code"},
         from_line,
         shape,
         knobs}},
       Needs::compiler,
       tools::compile},
      {{"check",
        "Runs the draft on the small cases and on this turn's, and says where and by how much it is wrong. The inputs "
        "are the same each time. It also shows what the kernels print with printf.",
        {{"case", text, R"(Only this one, as "SHAPE FAMILY[+STRESS] [PARAMETERS]"; a small one is easier to debug)"},
         {"draws", integer, "With `case`: how many different inputs to try, to find a rare error or a race"},
         {"thorough", flag,
          "Every family and stress that the judge will use, and more draws of those that come near their bounds. Do "
          "this before `finish`"},
         {"emulated", flag,
          "Run on the CPU emulator, by default at a batch of 2. It takes no GPU time, and finds missing barriers and "
          "stray accesses by their line. It is slow, and runs no inline PTX outside #ifndef HONE_EMULATOR"},
         shape,
         knobs}},
       Needs::device,
       tools::check},
      {{"time",
        "Checks the draft, and races it against the champion on each timed case of this turn's shape.",
        {{"against", integer,
          "Race the draft that passed in the call of this number instead. That tells two variants apart, and saves GPU "
          "time while the champion is slow"},
         {"case", text, "As for `check` but without a stress, to time a slow path"},
         shape,
         knobs}},
       Needs::device,
       tools::time},
      {{"profile",
        R"(Tells where the time goes: by step, by phase and by source line. Mark a phase with HONE_PHASE("name"); in a )"
        "kernel, where all threads of the block pass; it lasts until the next mark. Marks cost nothing outside this "
        "tool. On a GPU it takes several seconds, far more than `time`.",
        {{"kernel", text, "The kernel whose lines to show; the default is the slowest"},
         {"case", text, "As for `time`; the default is the first timed case"},
         knobs}},
       Needs::device,
       tools::profile},
      {{"learn",
        "Records a lesson for later episodes, on other problems too, with the measurements that show it. Give only "
        "what you measured, and what would have saved you time.",
        {{"lesson", text, "One or two sentences that stand alone", true},
         {"before", integer, "The number of the call that measured the draft before the change"},
         {"after", integer, "That of the call after it. The default is the last two measurements"}}},
       Needs::nothing,
       tools::learn},
      {{"finish",
        "Hands the draft in as it stands, and ends the episode. The judge then checks it on secret inputs and races "
        "it. Restore your fastest correct draft first. A slower new design is worth handing in: it gets further turns.",
        {{"idea", text, "One line: what you changed, and why it is faster", true}, knobs}},
       Needs::compiler,
       tools::finish},
  };
  return all;
}

}  // namespace

const EpisodeTool* find_tool(const std::string& name) {
  const auto found = std::ranges::find(catalogue(), name, [](const EpisodeTool& tool) { return tool.definition.name; });
  return found == catalogue().end() ? nullptr : &*found;
}

std::vector<Tool> episode_tools() {
  std::vector<Tool> all;
  for (const EpisodeTool& tool : catalogue()) all.push_back(tool.definition.tool());
  return all;
}

Candidate as_judged(const Candidate& draft, const Candidate& parent, const Problem& problem) {
  Candidate kernel = with_headers(draft, problem.headers);
  kernel.knobs = inherited_knobs(parent, kernel);
  return kernel;
}

Candidate ToolInput::kernel() const {
  Candidate judged = as_judged(draft, parent, context.problem);
  for (const auto& [name, value] : arguments.knobs()) judged.knobs[name] = value;
  check_knobs(judged);
  return judged;
}

}  // namespace hone
