#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/problem.h"
#include "core/settings.h"
#include "core/submission.h"
#include "ledger/records.h"
#include "ledger/views.h"
#include "support/files.h"

namespace hone {

// One invocation that judges: a loop, or a single `try`, `ask`, `tell` or `episode`.
struct Run {
  RunId id{};
  BenchId bench{};
  std::string command;
  std::string started_at;
  std::string hone_version;
  std::string driver;
  int64_t seed = 0;
  Budget budget;
  std::vector<std::string> overrides;  // the settings on its command line
};

// What a run has used, its open calls included. Starting kernels and advice are not counted as attempts.
struct Spend {
  int64_t attempts = 0;
  Seconds time{};
  Usage usage;
};

struct Attempt {
  AttemptId id{};
  BenchId bench{};
  RunId run{};
  std::string created_at;
  bool emulated = false;
  bool judged = false;  // if not, the verdict says `interrupted`
  Proposal proposal;
  Verdict verdict;
  AttemptId lineage{};  // the starting kernel or rewrite that it descends from, or is
};

// The record in FOLDER/hone.db. Threads may share one, and processes may share the file.
class Ledger {
 public:
  enum class Access { read, write };

  // Reading a ledger that does not exist gives an empty one, and creates nothing.
  Ledger(const fs::path& folder, Access access);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  // Each of these returns its argument as stored, with its id.
  Bench add_bench(const Bench& bench);
  Run add_run(Run run);

  // Marks a run as live until this ledger closes. Throws UsageError if another process has it.
  void claim(RunId run);

  // One process at a time judges a bench's starting kernels, so that the others find its champions.
  [[nodiscard]] FileLock lock_for_seeding(BenchId bench) const;
  // Claims a run again, and stores its new budget and overrides.
  void resume(const Run& run);

  AttemptId add_attempt(const Run& run, const Proposal& proposal);
  CallId add_call(const Call& call);

  // Stores the answer, the attempt that it makes and that attempt's rejection, all or none. Advice makes no attempt.
  // Throws UsageError if the call has an answer already.
  std::optional<AttemptId> add_answer(const Run& run, CallId call, const Answer& answer,
                                      const std::optional<Proposal>& proposal, Seconds run_time);

  // Makes an episode of a call that has no answer, with the rounds that it has had.
  void add_episode(const Episode& episode);
  // Records what a request can cost before it is sent. add_round() then stores what came of it, or a round for which
  // nothing was sent.
  void add_request(CallId episode, const Usage& reserved);
  void add_round(CallId episode, const Round& round);
  void add_result(CallId episode, int call, const ToolResult& result);
  void end_episode(CallId episode, const EpisodeEnding& ending);  // the first ending stands

  void add_lesson(const Lesson& lesson);  // unless its episode has one with this text
  void forget_lesson(int64_t id);         // throws UsageError if there is no such lesson

  void set_device(BenchId bench, const DeviceInfo& device);
  void set_baseline(BenchId bench, const Shape& shape, const std::string& name, Micros time);
  void add_note(const std::string& problem, const Note& note);
  void add_counters(AttemptId attempt, const Shape& shape, const std::string& text);
  void set_pulse(RunId run, const Pulse& pulse);

  // False, and only its dethronements are stored, if the verdict promotes over another than the shape's champion: one
  // that has been replaced meanwhile, or one that it dethrones and that has a predecessor. So too if its rival has been
  // dethroned.
  bool add_verdict(AttemptId attempt, const Verdict& verdict, Seconds run_time);

  // Ends a champion's reign at every shape. Each goes back to the champion before it, if there was one.
  void dethrone(const Dethronement& dethronement);

  // Records that a champion with `needs_recheck` has passed this release's judge at a shape.
  void confirm(AttemptId champion, const Shape& shape);

  // Gives what an earlier release recorded of this problem its headers and today's version, if the problem's files
  // are still what they were. Works with either access. Whoever has a problem calls it before anything else.
  void adopt_earlier_records(const Problem& problem);

  [[nodiscard]] std::optional<std::string> dethronement_of(AttemptId attempt) const;  // the reason
  [[nodiscard]] Bench bench(BenchId id) const;
  [[nodiscard]] std::vector<Bench> benches(const std::string& problem) const;  // the most recently used first
  [[nodiscard]] std::optional<DeviceInfo> device(BenchId bench) const;
  [[nodiscard]] Run run(RunId id) const;
  [[nodiscard]] std::optional<RunId> last_run(const std::string& command, const std::string& problem) const;
  [[nodiscard]] bool is_live(RunId run) const;
  [[nodiscard]] Spend spend(RunId run) const;

  // All that is known of it. Throws UsageError if there is no such attempt.
  [[nodiscard]] Attempt attempt(AttemptId id) const;

  [[nodiscard]] std::vector<AttemptId> unjudged(RunId run) const;

  // An earlier attempt at the same code whose verdict, given or still to come, also answers for `shape`.
  [[nodiscard]] std::optional<AttemptId> find_twin(BenchId bench, const Candidate& candidate,
                                                   const std::optional<Shape>& shape,
                                                   std::optional<AttemptId> before = std::nullopt) const;

  // Whether the same code has run out of time at this shape. That makes no twin, so that a user can try it again.
  [[nodiscard]] bool has_timed_out(BenchId bench, const Candidate& candidate, const std::optional<Shape>& shape) const;

  // Every attempt at the same code and knobs, oldest first, whatever became of it.
  [[nodiscard]] std::vector<AttemptId> attempts_with(BenchId bench, const Candidate& candidate) const;

  // An attempt at the same code that was wrong, crashed or was dethroned.
  [[nodiscard]] std::optional<AttemptId> find_failure(BenchId bench, const Candidate& candidate) const;

  // The attempt that brought the files which this one only tunes or measures again. Itself otherwise.
  [[nodiscard]] AttemptId design_of(AttemptId attempt) const;

  [[nodiscard]] std::vector<Champion> champions(const Bench& bench) const;

  // Those that no model has been asked to repair, the fastest first.
  [[nodiscard]] std::vector<FallenChampion> fallen_champions(BenchId bench) const;

  // The fastest correct attempt with each of the `count` fastest sources.
  [[nodiscard]] std::vector<Champion> contenders(BenchId bench, const Shape& shape, int count) const;

  // With its texts. Throws UsageError if there is no such call.
  [[nodiscard]] Exchange exchange(CallId id) const;

  // Oldest first, without texts. `last` takes only this many, from the end.
  [[nodiscard]] std::vector<Exchange> exchanges(BenchId bench, std::optional<int64_t> last = std::nullopt) const;

  [[nodiscard]] std::vector<CallId> unanswered(RunId run) const;

  // Nothing if that call is no episode. The results' kernels are read only if `with_kernels`.
  [[nodiscard]] std::optional<Episode> episode(CallId id, bool with_kernels = false) const;
  [[nodiscard]] std::vector<CallId> open_episodes() const;                // those without a verdict, oldest first
  [[nodiscard]] std::optional<Usage> open_request(CallId episode) const;  // what it reserved
  [[nodiscard]] std::vector<Answer> round_costs(CallId episode) const;    // without their texts
  [[nodiscard]] std::vector<Lesson> lessons() const;                      // of every problem, newest first

  // The timings of correct attempts in the order of their verdicts, from the first whose id is above `after`.
  [[nodiscard]] std::vector<Measurement> measurements(BenchId bench, int64_t after = 0) const;

  [[nodiscard]] std::vector<Note> notes(const std::string& problem) const;  // those in force, oldest first
  [[nodiscard]] std::optional<std::string> counters(AttemptId attempt, const Shape& shape) const;
  [[nodiscard]] std::optional<Pulse> pulse(RunId run) const;

  // Attempts that are still being judged are left out.
  [[nodiscard]] Found search(const Search& wanted) const;
  // Both in the order of `ids`. A summary has no texts, kernels, cases or shapes.
  [[nodiscard]] std::vector<Attempt> summaries(const std::vector<AttemptId>& ids) const;
  [[nodiscard]] std::vector<Standing> standings(const std::vector<AttemptId>& ids) const;
  // The latest `limit` of the promoted attempts and their ancestors, oldest first.
  [[nodiscard]] std::vector<AttemptId> trunk(BenchId bench, int64_t limit) const;
  [[nodiscard]] Tally tally(BenchId bench) const;
  [[nodiscard]] std::vector<BenchId> bench_ids() const;  // the most recently used first
  [[nodiscard]] std::vector<RunId> latest_loops(int64_t count) const;
  [[nodiscard]] int64_t revision() const;  // grows with each run, verdict and word from a board

  SubmissionId add_submission(const Submission& submission);
  void add_report(SubmissionId submission, const BoardReport& report);

  // Oldest first, each with its latest report.
  [[nodiscard]] std::vector<Submission> submissions(const std::optional<std::string>& problem = std::nullopt) const;

  struct Connection;

 private:
  [[nodiscard]] fs::path lock_path(RunId run) const;
  [[nodiscard]] std::optional<AttemptId> champion_id(BenchId bench, const Shape& shape) const;
  [[nodiscard]] Candidate candidate(AttemptId id) const;

  fs::path folder_;
  std::unique_ptr<Connection> connection_;
  std::vector<FileLock> claims_;
};

}  // namespace hone
