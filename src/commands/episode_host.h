#pragma once

#include <memory>
#include <optional>
#include <string>

#include "commands/outside_call.h"
#include "commands/session.h"
#include "tools/open_episode.h"

namespace hone {

struct EpisodeState {
  Call call;
  Episode episode;
  Bench bench;
  std::optional<Attempt> attempt;  // once it has been handed in, whether it has been judged or not

  [[nodiscard]] bool has_verdict() const { return attempt && attempt->judged; }
  [[nodiscard]] bool waits_for_device() const { return episode.next_waiting() || (attempt && !attempt->judged); }
};

// Throws UsageError if there is no such episode.
EpisodeState read_episode(const Ledger& ledger, CallId id);

// Holds episodes of one bench whose calls come from outside hone: from the command line, or from an MCP client. It
// opens the bench's device when something needs it, and works without on a machine that lacks it.
class EpisodeHost {
 public:
  // For a new episode. On a machine without a GPU, the ledger's GPU bench comes before the emulator.
  EpisodeHost(const Project& project, AttemptRecorder::Observer on_seed);
  // For the bench of this episode.
  EpisodeHost(const Project& project, CallId episode, AttemptRecorder::Observer on_seed);

  // Both keep other processes from the episode, for as long as this object lives.
  EpisodeState start(OutsideCall wanted);
  void claim(CallId id);

  enum class DeviceWork {
    here_or_later,  // it runs if the device is here, and else waits
    later,
    here_or_never,  // a call that cannot run here, or is interrupted, is refused
  };

  // Adds the call, if there is one, and runs what is waiting. An episode that has ended is handed in and judged.
  // Threads may advance different episodes at once, after open_device().
  EpisodeState advance(CallId id, const std::optional<ToolCall>& call, DeviceWork device_work);

  // Hands in the best draft so far. Without a verdict, it stays in the ledger as an interrupted attempt.
  EpisodeState end(CallId id, bool with_verdict, DeviceWork device_work);

  bool open_device();
  void close_device();
  [[nodiscard]] const std::string& why_no_device() const { return why_no_device_; }
  [[nodiscard]] int lanes() const { return session_ ? session_->seed_plan().threads : 1; }

 private:
  void use_bench(const Bench& bench);
  [[nodiscard]] std::optional<Bench> bench_of_absent_gpu();
  void run_calls(OpenEpisode& episode, ToolContext& tools, DeviceWork device_work);
  void judge(const EpisodeState& state);

  Project project_;
  AttemptRecorder::Observer on_seed_;
  std::unique_ptr<Ledger> ledger_;
  Bench bench_;
  DeviceInfo device_;
  std::optional<LazyCompiler> compiler_;
  LazyEmulator emulator_{project_};
  std::unique_ptr<Session> session_;
  std::string why_no_device_;
};

}  // namespace hone
