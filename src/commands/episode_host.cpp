#include "commands/episode_host.h"

#include <random>

#include "core/no_gpu_error.h"
#include "search/episode_player.h"
#include "settings/stored_overrides.h"
#include "support/secrets.h"
#include "support/text.h"

namespace hone {
namespace {

// What the ledger knows of a device that is elsewhere. That is enough to write a prompt.
class AbsentDevice : public Evaluator {
 public:
  AbsentDevice(const DeviceInfo& device, const Bench& bench) : device_(device), bench_(bench) {}

  [[nodiscard]] const DeviceInfo& device() const override { return device_; }
  [[nodiscard]] Bench bench() const override { return bench_; }
  Verdict judge(const Candidate& /*candidate*/, const Scope& /*scope*/,
                const std::vector<Champion>& /*champions*/) override {
    throw Error("{} is not on this machine", device_.name);
  }

 private:
  const DeviceInfo& device_;
  const Bench& bench_;
};

// Empty if the settings lead to a GPU, or to anything but this machine's.
std::string why_no_local_gpu(const Settings& settings) {
  if ((settings.evaluator != "auto" && settings.evaluator != "gpu") || !settings.workers.empty()) return "";
  try {
    probe_gpu();
    return "";
  } catch (const NoGpuError& error) {
    return error.what();
  }
}

void require_no_board(const Settings& settings) {
  if (settings.evaluator == "popcorn")
    throw UsageError("an episode needs a device to try its drafts on, which `evaluator: popcorn` does not give");
}

}  // namespace

EpisodeState read_episode(const Ledger& ledger, CallId id) {
  Episode episode = stored_episode(ledger, id);
  const Exchange exchange = ledger.exchange(id);
  return {exchange.call, std::move(episode), ledger.bench(ledger.run(exchange.call.run).bench),
          exchange.attempt ? std::optional(ledger.attempt(*exchange.attempt)) : std::nullopt};
}

EpisodeHost::EpisodeHost(const Project& project, AttemptRecorder::Observer on_seed)
    : project_(project), on_seed_(std::move(on_seed)) {
  require_no_board(project_.settings());
  std::optional<Bench> bench = bench_of_absent_gpu();
  if (!bench) {
    session_ = std::make_unique<Session>(project_);
    session_->require_sandbox();
    bench = session_->bench();
  }
  use_bench(*bench);
}

EpisodeHost::EpisodeHost(const Project& project, CallId episode, AttemptRecorder::Observer on_seed)
    : project_(project), on_seed_(std::move(on_seed)) {
  require_no_board(project_.settings());
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  const EpisodeState state = read_episode(*ledger, episode);
  if (!state.episode.api.empty()) {
    throw UsageError("episode {0} is run {1}'s own; `hone run --resume {1}` goes on with it", number(episode),
                     number(state.call.run));
  }
  std::vector<std::string> overrides = ledger->run(state.call.run).overrides;
  if (state.bench.emulated) overrides.emplace_back("evaluator=emulator");
  project_.inherit(overrides);
  project_.adopt(state.bench);
  use_bench(state.bench);
}

void EpisodeHost::use_bench(const Bench& bench) {
  ledger_ = project_.open_ledger(Ledger::Access::write);
  bench_ = bench;
  device_ = ledger_->device(bench.id).value();
  compiler_.emplace(project_, device_);
}

std::optional<Bench> EpisodeHost::bench_of_absent_gpu() {
  const Ledger ledger(project_.runs(), Ledger::Access::read);
  for (const Bench& bench : ledger.benches(project_.problem().name)) {
    const bool is_current = bench.version == project_.problem().version && bench.accuracy == project_.accuracy();
    if (bench.emulated || !is_current || !ledger.device(bench.id)) continue;
    why_no_device_ = why_no_local_gpu(project_.settings());
    return why_no_device_.empty() ? std::nullopt : std::optional(bench);
  }
  return std::nullopt;
}

bool EpisodeHost::open_device() {
  if (session_ || !why_no_device_.empty()) return session_ != nullptr;
  why_no_device_ = why_no_local_gpu(project_.settings());
  if (!why_no_device_.empty()) return false;
  auto session = std::make_unique<Session>(project_);
  if (session->bench().id != bench_.id) {
    why_no_device_ = describe_change(bench_, session->bench());
    return false;
  }
  session->require_sandbox();
  session_ = std::move(session);
  return true;
}

void EpisodeHost::close_device() { session_.reset(); }

EpisodeState EpisodeHost::start(OutsideCall wanted) {
  if (wanted.shape) require_benchmark(bench_, *wanted.shape);
  const Settings& settings = project_.settings();
  const std::vector<Champion> champions = ledger_->champions(bench_);
  const bool has_start = wanted.shape ? champion_of(champions, *wanted.shape) != nullptr : !champions.empty();
  if (!session_ && !has_start && !project_.problem().blank) {
    throw UsageError("the ledger has no kernel to start from on {}; run `{}` where that is", bench_.device,
                     project_.command_line("run --attempts 0"));
  }
  if (session_) session_->time_baselines();
  const Run run = ledger_->add_run({.bench = bench_.id,
                                    .command = "episode",
                                    .driver = device_.driver,
                                    .seed = settings.seed.value_or(std::random_device()()),
                                    .overrides = overrides_to_store(choice_of_problem(project_.overrides()))});
  AbsentDevice absent(device_, bench_);
  const RunContext context =
      session_ ? session_->join(run) : RunContext{*ledger_, absent, project_.problem(), bench_, run};
  if (session_) {
    AttemptRecorder recorder(context, on_seed_);
    Seeder(context, recorder, session_->seed_plan(wanted.shape)).seed();
  }
  wanted.may_advise = false;
  const CallId id = add_outside_call(context, settings.search, wanted).id;
  ledger_->add_episode({id, "", episode_tools(), settings.search.episode});
  return read_episode(*ledger_, id);
}

void EpisodeHost::claim(CallId id) {
  try {
    ledger_->claim(ledger_->exchange(id).call.run);
  } catch (const UsageError&) {
    throw UsageError("another process is working on episode {}", number(id));
  }
}

EpisodeState EpisodeHost::advance(CallId id, const std::optional<ToolCall>& call, DeviceWork device_work) {
  ToolContext tools{*ledger_, project_.problem(), bench_, &compiler_.value(), nullptr, std::ref(emulator_)};
  OpenEpisode episode(tools, id);
  if (call && episode.record().ending)
    throw UsageError("episode {} is over ({}); start another", number(id), episode.record().ending->reason);
  if (call) {
    const auto safe = [](const std::string& text) { return without_secrets(normalize_text(text)); };
    episode.add_round({.calls = {{"", safe(call->name), safe(call->arguments)}}});
  }
  try {
    run_calls(episode, tools, device_work);
  } catch (const std::exception& error) {
    if (device_work == DeviceWork::here_or_never) episode.refuse_waiting(std::string("Not finished: ") + error.what());
    throw;
  }
  if (episode.record().ending && !ledger_->exchange(id).answered) hand_in(*ledger_, episode, {});
  EpisodeState state = read_episode(*ledger_, id);
  if (!state.attempt || state.attempt->judged || device_work == DeviceWork::later || !open_device()) return state;
  judge(state);
  return read_episode(*ledger_, id);
}

void EpisodeHost::run_calls(OpenEpisode& episode, ToolContext& tools, DeviceWork device_work) {
  episode.run_waiting();
  if (!episode.record().next_waiting() || device_work == DeviceWork::later) return;
  if (open_device()) {
    tools.tester = session_->join(ledger_->run(episode.opening().run)).tester;
    episode.run_waiting();
  } else if (device_work == DeviceWork::here_or_never) {
    episode.refuse_waiting(fmt::format("This needs {}, and here {}.", bench_.device, why_no_device_));
  }
}

// A winner goes on to every shape, also to those that `episode start --shape` has left without a champion.
void EpisodeHost::judge(const EpisodeState& state) {
  const StopScope whatever_the_client_does({});
  const RunContext context = session_->join(ledger_->run(state.call.run));
  AttemptRecorder seed_recorder(context, on_seed_);
  Seeder seeder(context, seed_recorder, session_->seed_plan());
  seeder.seed();
  AttemptRecorder(context).judge(state.attempt.value().id);
  seeder.replace_dethroned();
}

EpisodeState EpisodeHost::end(CallId id, bool with_verdict, DeviceWork device_work) {
  ledger_->end_episode(id, {"the user ended it"});
  EpisodeState state = advance(id, std::nullopt, with_verdict ? device_work : DeviceWork::later);
  if (with_verdict || state.attempt.value().judged) return state;
  ledger_->add_verdict(state.attempt->id, {Outcome::interrupted, "the user dropped its episode"}, {});
  return read_episode(*ledger_, id);
}

}  // namespace hone
