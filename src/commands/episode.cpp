#include "commands/episode.h"

#include <map>

#include "support/error.h"
#include "support/parallel.h"

namespace hone {
namespace {

using DeviceWork = EpisodeHost::DeviceWork;

std::set<int> answered_calls(const Episode& episode) {
  std::set<int> numbers;
  for (const Episode::Step& step : episode.steps()) {
    if (step.result != nullptr) numbers.insert(step.number);
  }
  return numbers;
}

// A kill may have come between an episode's ending and its attempt.
bool has_work(const EpisodeState& state) {
  return state.episode.api.empty() && (state.waits_for_device() || state.episode.ending);
}

void work_on_bench(const Project& project, const std::vector<EpisodeProgress*>& waiting,
                   const AttemptRecorder::Observer& on_seed) {
  EpisodeHost host(project, waiting.front()->state.call.id, on_seed);
  std::vector<EpisodeProgress*> claimed;
  for (EpisodeProgress* progress : waiting) {
    try {
      host.claim(progress->state.call.id);
      claimed.push_back(progress);
    } catch (const UsageError& error) {
      progress->why_no_device = error.what();
    }
  }
  host.open_device();
  parallel_for(claimed.size(), host.lanes(), [&](size_t i) {
    claimed[i]->state = host.advance(claimed[i]->state.call.id, std::nullopt, DeviceWork::here_or_later);
    claimed[i]->why_no_device = host.why_no_device();
  });
}

}  // namespace

EpisodeState start_episode(const Project& project, const EpisodeStartRequest& request) {
  return EpisodeHost(project, request.on_seed).start({request.shape, request.name});
}

EpisodeProgress step_episode(const Project& project, const EpisodeStepRequest& request) {
  using Kind = EpisodeStepRequest::Kind;
  EpisodeHost host(project, request.episode, request.on_seed);
  host.claim(request.episode);
  const std::set<int> before = answered_calls(stored_episode(*project.read_ledger(), request.episode));
  const DeviceWork device_work = request.queue ? DeviceWork::later : DeviceWork::here_or_later;
  EpisodeState state = request.kind == Kind::call ? host.advance(request.episode, request.call, device_work)
                                                  : host.end(request.episode, request.kind == Kind::end, device_work);
  return {std::move(state), before, host.why_no_device()};
}

EpisodeWorkResult work_on_episodes(const Project& project, const AttemptRecorder::Observer& on_seed) {
  EpisodeWorkResult result;
  for (const EpisodeState& state : list_episodes(project)) {
    if (has_work(state)) result.episodes.push_back({state, answered_calls(state.episode)});
  }
  std::map<BenchId, std::vector<EpisodeProgress*>> by_bench;
  for (EpisodeProgress& progress : result.episodes) by_bench[progress.state.bench.id].push_back(&progress);
  for (const auto& [bench, waiting] : by_bench) {
    try {
      work_on_bench(project, waiting, on_seed);
    } catch (const UsageError& error) {
      // A problem that is missing here does not hold up the others.
      for (EpisodeProgress* progress : waiting) progress->why_no_device = error.what();
    }
  }
  return result;
}

std::vector<EpisodeState> list_episodes(const Project& project) {
  const std::unique_ptr<Ledger> ledger = project.read_ledger();
  std::vector<EpisodeState> states;
  for (const CallId id : ledger->open_episodes()) states.push_back(read_episode(*ledger, id));
  return states;
}

}  // namespace hone
