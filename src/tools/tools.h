#pragma once

// The tools of an episode. The same ones serve `hone run`, `hone episode` and `hone mcp`.

#include <functional>

#include "core/draft_tests.h"
#include "ledger/ledger.h"
#include "tools/arguments.h"

namespace hone {

// All that tools can reach. They read no file and no variable.
struct ToolContext {
  Ledger& ledger;
  const Problem& problem;
  const Bench& bench;
  DraftCompiler* compiler = nullptr;
  DraftTester* tester = nullptr;           // null on a machine without the bench's device
  std::function<DraftTester&()> emulator;  // throws Error if it cannot start

  // Whether a call asks for the emulator in place of the bench's GPU.
  [[nodiscard]] bool emulates(const ToolArguments& arguments) const {
    return arguments.flag("emulated") && !bench.emulated;
  }
};

// What one call works on.
struct ToolInput {
  const ToolContext& context;
  const Episode& episode;
  int call;  // its number
  const Turn& turn;
  const Candidate& parent;
  const Candidate& draft;  // with headers that nothing includes yet, and without knob values
  const ToolArguments& arguments;

  // The draft as it would be judged, at the knobs that the call names.
  [[nodiscard]] Candidate kernel() const;
};

struct EpisodeTool {
  enum class Needs { nothing, compiler, device };

  ToolDefinition definition;
  Needs needs = Needs::nothing;
  ToolResult (*run)(const ToolInput& input) = nullptr;  // a UsageError or a Fault is the model's to read
};

const EpisodeTool* find_tool(const std::string& name);  // null if there is none
std::vector<Tool> episode_tools();

// A draft with exactly the headers that it includes, and the knob values that it inherits.
Candidate as_judged(const Candidate& draft, const Candidate& parent, const Problem& problem);

namespace tools {

ToolResult read(const ToolInput& input);
ToolResult edit(const ToolInput& input);
ToolResult compile(const ToolInput& input);
ToolResult check(const ToolInput& input);
ToolResult time(const ToolInput& input);
ToolResult profile(const ToolInput& input);
ToolResult learn(const ToolInput& input);
ToolResult finish(const ToolInput& input);

Shape tested_shape(const ToolInput& input);  // by `compile`, `check`, `time` or `profile`

}  // namespace tools
}  // namespace hone
