#pragma once

#include <functional>

#include "tools/tools.h"

namespace hone {

// Throws UsageError if that call is no episode.
Episode stored_episode(const Ledger& ledger, CallId id, bool with_kernels = false);

// An episode while it is worked on. Each change goes to the ledger at once, so any process can go on from there. For
// one thread at a time.
class OpenEpisode {
 public:
  // Throws UsageError if that call is no episode. `context` must outlive it.
  OpenEpisode(const ToolContext& context, CallId id);

  [[nodiscard]] const Episode& record() const { return episode_; }
  [[nodiscard]] const Call& opening() const { return call_; }

  void add_round(const Round& round);

  // Answers the waiting calls in order, but for those that need a device which is not here. It ends the episode after
  // `finish`, and after a call beyond the limit. `on_call` hears each tool's name before it runs.
  void run_waiting(const std::function<void(const std::string&)>& on_call = {});
  void refuse_waiting(const std::string& reason);

  void end(const EpisodeEnding& ending);

  // The kernel in a message that answers as a single reply would, with "Idea:" and edits of the draft.
  [[nodiscard]] std::optional<Candidate> kernel_in(const std::string& message) const;

  // What an ended episode hands in: what `finish` named; else the fastest draft that was timed, else the last that
  // passed, else the last. It has a rejection if that is the parent.
  [[nodiscard]] Proposal proposal() const;

 private:
  using Variant = std::pair<Candidate, Shape>;

  [[nodiscard]] const Candidate& draft(int64_t after_call = INT64_MAX) const;
  [[nodiscard]] bool uses_device(const ToolCall& call) const;
  [[nodiscard]] std::optional<Episode::Step> next_to_run() const;
  [[nodiscard]] std::string objection(const Episode::Step& step) const;
  [[nodiscard]] std::optional<int> repeated_call(const Episode::Step& step, const EpisodeTool& tool) const;
  [[nodiscard]] std::vector<Variant> waiting_variants() const;
  void compile_ahead();
  [[nodiscard]] ToolResult run(const Episode::Step& step) const;
  [[nodiscard]] std::pair<Candidate, std::string> handed_in() const;
  void record(const Episode::Step& step, ToolResult result);
  void end_if_due();

  const ToolContext& context_;
  Episode episode_;
  Call call_;
  Candidate parent_;
  std::vector<Variant> compiled_ahead_;
};

}  // namespace hone
