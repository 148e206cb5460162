// The real loop, tuner, pool and ledger, with workers that only sleep.
// usage: workers_benchmark WORKERS SECONDS_AN_ATTEMPT ATTEMPTS
#include <fmt/format.h>

#include "pool/pool.h"
#include "search/loop.h"
#include "support/text.h"

namespace hone {
namespace {

class Sleeper : public Endpoint {
 public:
  explicit Sleeper(Seconds time) : time_(time) {}
  DeviceInfo device() override { return {.name = "simulated"}; }
  Reply ask(const Request& /*request*/) override {
    pause_for(time_);
    return {};
  }

 private:
  Seconds time_;
};

class SleepingWorkers : public WorkerSource {
 public:
  SleepingWorkers(int size, Seconds time) : size_(size), time_(time) {}
  int size() override { return size_; }
  std::optional<WorkerLease> lend(const Setup& /*setup*/) override {
    if (lent_ == size_) return std::nullopt;
    return WorkerLease{std::to_string(lent_++), std::make_unique<Sleeper>(time_)};
  }
  void take_back(WorkerLease /*lease*/, const std::string& /*reason*/) override { --lent_; }

 private:
  int size_, lent_ = 0;
  Seconds time_;
};

class Simulated : public Evaluator {
 public:
  Simulated(int workers, Seconds time)
      : pool_({}, std::make_unique<SleepingWorkers>(workers, time)), device_(pool_.device()) {}
  [[nodiscard]] const DeviceInfo& device() const override { return device_; }
  [[nodiscard]] Bench bench() const override { return {.problem = "simulated", .shapes = {{shape_, 1}}}; }
  Verdict judge(const Candidate& /*candidate*/, const Scope& /*scope*/,
                const std::vector<Champion>& champions) override {
    pool_.ask({});
    return {.outcome = champions.empty() ? Outcome::promoted : Outcome::not_faster,
            .shapes = {{.shape = shape_, .time = Micros(1), .promoted = champions.empty()}}};
  }

 private:
  Shape shape_{{1}};
  Pool pool_;
  DeviceInfo device_;
};

void measure(int workers, Seconds time, int64_t attempts) {
  const TempDir folder;
  Ledger ledger(folder.path(), Ledger::Access::write);
  Simulated evaluator(workers, time);
  const Run run = ledger.add_run({.bench = ledger.add_bench(evaluator.bench()).id, .budget = {attempts}});
  const Problem problem;
  const RunContext context{ledger, evaluator, problem, ledger.bench(run.bench), run};
  AttemptRecorder recorder(context);
  std::string source;
  for (int knob = 0; knob < 8; ++knob) source += fmt::format("HONE_KNOB(k{}, 0, {{0, 1, 2, 3, 4, 5}});\n", knob);
  Seeder seeder(context, recorder, {.kernels = {{"start", {source}}}});
  seeder.seed();
  RunEnding run_ending;
  const Models none;

  const Clock::time_point start = Clock::now();
  const Ending ending = Loop(context, recorder, seeder, run_ending, none, {}).run(2 * workers);
  const double rate = static_cast<double>(ledger.spend(run.id).attempts) / Seconds(Clock::now() - start).count();
  fmt::print("{} workers: {:.2f} attempts a second ({})\n", workers, rate, ending.reason);
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::print(stderr, "usage: {} WORKERS SECONDS_AN_ATTEMPT ATTEMPTS\n", argv[0]);
    return 2;
  }
  hone::measure(std::stoi(argv[1]), hone::Seconds(std::stod(argv[2])), std::stoll(argv[3]));
}
