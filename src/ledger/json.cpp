#include "ledger/json.h"

namespace hone {
namespace {

// For what a long history makes many of. A list in braces allocates for each field, and a growing object copies them
// all.
Json object_for(size_t fields) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(fields);
  return object;
}

Json id_json(const std::optional<AttemptId>& id) { return id ? Json(number(*id)) : Json(); }

Json shape_json(const ShapeResult& result) {
  Json steps = Json::array();
  for (const StepTime& step : result.steps)
    steps.push_back({{"name", step.name}, {"calls", step.calls}, {"us", step.total.count()}});
  const auto speedup = [](const Speedup& s) {
    return Json{{"estimate", s.estimate}, {"low", s.low}, {"high", s.high}, {"pairs", s.pairs}};
  };
  return {{"shape", to_string(result.shape)},
          {"us", result.time.count()},
          {"error", json_or_null(result.error, std::identity())},
          {"promoted", result.promoted},
          {"rival", id_json(result.rival)},
          {"speedup", json_or_null(result.speedup, speedup)},
          {"binary", result.binary},
          {"clock_mhz", result.clock_mhz},
          {"steps", steps}};
}

}  // namespace

Json usage_json(const Usage& usage) {
  Json out = object_for(4);
  out["input"] = usage.input;
  out["cached"] = usage.cached;
  out["output"] = usage.output;
  out["reasoning"] = usage.reasoning;
  return out;
}

Json summary_json(const Attempt& attempt) {
  const Proposal& proposal = attempt.proposal;
  Json out = object_for(17);
  out["id"] = number(attempt.id);
  out["parent"] = id_json(proposal.parent);
  out["proposer"] = proposal.proposer;
  out["outcome"] = to_string(attempt.verdict.outcome);
  out["detail"] = attempt.verdict.detail;
  out["run"] = number(attempt.run);
  out["created_at"] = attempt.created_at;
  out["emulated"] = attempt.emulated;
  out["model"] = proposal.model;
  out["idea"] = proposal.idea;
  out["shape"] = proposal.shape ? Json(to_string(*proposal.shape)) : Json();
  out["knobs"] = proposal.candidate.knobs;
  out["tokens"] = usage_json(proposal.usage);
  out["usd"] = proposal.usage.usd;
  out["unpriced_calls"] = proposal.usage.unpriced_calls;
  out["compile_seconds"] = attempt.verdict.compile_time.count();
  out["total_seconds"] = attempt.verdict.total_time.count();
  return out;
}

Json case_json(const CaseResult& result) {
  Json residuals = Json::object();
  for (const Residual& residual : result.residuals) residuals[residual.name] = residual.share;
  const auto timing = [](const Timing& t) {
    return Json{{"us", t.median.count()},
                {"low_us", t.low.count()},
                {"high_us", t.high.count()},
                {"samples", t.samples},
                {"error", json_or_null(t.error, std::identity())}};
  };
  return {{"case", to_string(result.input)},
          {"gate_use", result.gate_use()},
          {"residuals", residuals},
          {"timing", json_or_null(result.timing, timing)}};
}

Json verdict_json(const Verdict& verdict) {
  Json out{{"outcome", to_string(verdict.outcome)},
           {"detail", verdict.detail},
           {"shapes", Json::array()},
           {"cases", Json::array()},
           {"kernels", Json::array()},
           {"log", verdict.log}};
  for (const ShapeResult& result : verdict.shapes) out["shapes"].push_back(shape_json(result));
  for (const CaseResult& result : verdict.cases) out["cases"].push_back(case_json(result));
  for (const KernelUsage& kernel : verdict.kernels) {
    out["kernels"].push_back({{"name", kernel.name},
                              {"registers", kernel.registers},
                              {"spill_bytes", kernel.spill_bytes},
                              {"stack_bytes", kernel.stack_bytes},
                              {"shared_bytes", kernel.shared_bytes}});
  }
  return out;
}

Json bench_json(const Bench& bench) {
  return {{"problem", bench.problem}, {"problem_version", bench.version}, {"accuracy", bench.accuracy},
          {"device", bench.device},   {"compiler", bench.compiler},       {"emulated", bench.emulated}};
}

Json attempt_json(const AttemptRecord& record) {
  const auto& [attempt, bench, run, dethronement, episode] = record;
  Json out = summary_json(attempt);
  out.update(bench_json(bench));
  out.update({{"driver", run.driver}, {"hone_version", run.hone_version}});
  out.update(verdict_json(attempt.verdict));
  const Proposal& proposal = attempt.proposal;
  out.update({{"source", proposal.candidate.source},
              {"prompt", proposal.prompt},
              {"reply", proposal.reply},
              {"headers", proposal.candidate.headers},
              {"dethroned", json_or_null(dethronement, std::identity())},
              {"episode", json_or_null(episode, episode_json)}});
  return out;
}

Json step_json(const Episode::Step& step) {
  const ToolResult result = step.result != nullptr ? *step.result : ToolResult();
  return {{"number", step.number},
          {"tool", step.call->name},
          {"arguments", step.call->arguments},
          {"effect", step.result != nullptr ? to_string(result.effect) : "waiting"},
          {"result", result.text},
          {"summary", result.summary},
          {"us", json_or_null(result.time, [](Micros time) { return time.count(); })},
          {"seconds", result.duration.count()},
          {"gpu_seconds", result.device_time.count()}};
}

Json episode_json(const Episode& episode) {
  Json rounds = Json::array();
  for (const Round& round : episode.rounds) {
    rounds.push_back({{"text", round.text},
                      {"remark", round.remark},
                      {"failure", round.failure},
                      {"tokens", usage_json(round.usage)},
                      {"usd", round.usage.usd},
                      {"unpriced_calls", round.usage.unpriced_calls},
                      {"calls", Json::array()}});
  }
  for (const Episode::Step& step : episode.steps()) rounds[step.round]["calls"].push_back(step_json(step));
  const EpisodeLimits& limits = episode.limits;
  return {{"id", number(episode.id)},
          {"ending", json_or_null(episode.ending, [](const EpisodeEnding& ending) { return ending.reason; })},
          {"limits", {{"calls", limits.calls}, {"usd", limits.usd}, {"gpu_seconds", limits.device_time.count()}}},
          {"gpu_seconds", episode.device_time().count()},
          {"rounds", rounds}};
}

Json submission_json(const Submission& submission) {
  const auto us = [](const std::optional<Micros>& time) { return time ? Json(time->count()) : Json(); };
  const BoardReport& report = submission.report;
  Json cases = Json::array();
  for (const BoardCase& row : report.cases) {
    cases.push_back({{"spec", row.spec},
                     {"shape", row.shape ? Json(to_string(*row.shape)) : Json()},
                     {"us", us(row.mean)},
                     {"error_us", row.error.count()},
                     {"best_us", row.best.count()},
                     {"worst_us", row.worst.count()},
                     {"runs", row.runs},
                     {"local_us", us(row.local)},
                     {"failure", row.failure}});
  }
  return {{"id", number(submission.id)},
          {"submission_id", report.remote_id ? Json(*report.remote_id) : Json()},
          {"created_at", submission.created_at},
          {"board", submission.board},
          {"gpu", submission.gpu},
          {"mode", submission.mode},
          {"purpose", submission.purpose},
          {"file", submission.file_name},
          {"state", to_string(report.state)},
          {"detail", report.detail},
          {"score_us", us(report.score)},
          {"local_score_us", us(submission.local_score)},
          {"retry_after_seconds", report.retry_after.count()},
          {"cases", cases},
          {"log", report.log}};
}

Json champions_json(const Bench& bench, const std::vector<Champion>& champions) {
  Json out = bench_json(bench);
  out["score_us"] = json_or_null(score(bench, champions), [](Micros time) { return time.count(); });
  out["champions"] = Json::array();
  for (const BenchShape& entry : bench.shapes) {
    for (const auto& [name, time] : entry.baselines) out["baselines_us"][to_string(entry.shape)][name] = time.count();
    const Champion* champion = champion_of(champions, entry.shape);
    if (champion == nullptr) continue;
    out["champions"].push_back({{"shape", to_string(entry.shape)},
                                {"id", number(champion->attempt)},
                                {"us", champion->time.count()},
                                {"error", json_or_null(champion->error, std::identity())},
                                {"weight", entry.weight},
                                {"floor_us", entry.floor.count()},
                                {"knobs", champion->candidate.knobs}});
  }
  return out;
}

}  // namespace hone
