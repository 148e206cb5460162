#include "commands/kernel_selection.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/includes.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace hone {
namespace {

// "L4" is a word of "NVIDIA L4", and not of "NVIDIA L40S".
bool is_card(std::string device, const std::string& card) {
  if (device == card) return true;
  std::ranges::replace_if(device, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  return contains(" " + lowercase(device) + " ", " " + lowercase(card) + " ");
}

std::string origin_of(AttemptId id) { return fmt::format("attempt {}", number(id)); }

// A route, and what is known against it.
struct Nominee {
  Route route;
  std::string doubt;         // why it has to be checked again; empty if it does not
  bool needs_proof = false;  // whether it is passed over if it cannot be checked
  std::string objection;     // why it is passed over
};

class Selector {
 public:
  Selector(Project& project, const Ledger& ledger, WorkerEvaluator* evaluator)
      : project_(project),
        problem_(project.problem()),
        tier_(project.accuracy()),
        ledger_(ledger),
        evaluator_(evaluator),
        benches_(ledger.benches(problem_.name)) {}

  KernelSelection select(const SelectionRequest& request) {
    if (request.attempt) {
      nominate_attempt(*request.attempt);
    } else {
      nominate_champions(request);
      note_other_tiers(request);
    }
    nominate_shipped(request);
    examine();
    for (Nominee& nominee : nominees_) admit(nominee);
    if (request.attempt && !nominees_.front().objection.empty()) {
      throw UsageError("{} cannot be used: {}", origin_of(*request.attempt), nominees_.front().objection);
    }
    if (selection_.routes.empty()) throw nothing_left();
    return std::move(selection_);
  }

 private:
  [[nodiscard]] bool is_current(const Bench& bench) const {
    return bench.version == problem_.version && bench.accuracy == tier_;
  }

  // Where a problem has a looser tier too, this one's promise rests on a gate that may have been tightened.
  [[nodiscard]] bool is_demanding_tier() const {
    return problem_.contract.accuracies.size() > 1 && tier_ == problem_.own_data_accuracy;
  }

  [[nodiscard]] Nominee nominee_of(Champion champion, const Bench& bench) const {
    champion.candidate = with_headers(champion.candidate, problem_.headers);
    Nominee nominee{{champion.shape, champion.candidate, origin_of(champion.attempt), champion}};
    if (!is_current(bench)) {
      nominee.doubt =
          bench.accuracy == tier_ ? "the problem has changed since it was judged" : "it was judged at another tier";
      nominee.needs_proof = true;
    } else if (champion.needs_recheck) {
      nominee.doubt = "an earlier release of hone judged it";
      nominee.needs_proof = is_demanding_tier();
    }
    return nominee;
  }

  void nominate_attempt(AttemptId id) {
    const Attempt attempt = ledger_.attempt(id);
    const Bench bench = ledger_.bench(attempt.bench);
    const Champion* held = nullptr;
    const std::vector<Champion> champions = ledger_.champions(bench);
    for (const Champion& champion : champions) held = champion.attempt == id ? &champion : held;
    Nominee nominee =
        nominee_of(held != nullptr ? *held : Champion{.attempt = id, .candidate = attempt.proposal.candidate}, bench);
    nominee.route.shape.reset();
    nominee.route.champion.reset();
    if (bench.emulated) nominee.route.origin += ", judged on the emulator only";
    if (held == nullptr && nominee.doubt.empty())
      nominee.doubt = "it is no champion, so it may not have met the full gate";
    nominee.needs_proof = nominee.needs_proof || held == nullptr;
    if (!is_correct(attempt.verdict.outcome))
      nominee.objection = fmt::format("its outcome is {}", to_string(attempt.verdict.outcome));
    nominees_.push_back(nominee);
  }

  // One device's benches, the current one first. Each gives the shapes that those before it lack.
  void nominate_champions(const SelectionRequest& request) {
    std::vector<Bench> usable = benches_;
    std::erase_if(usable, [&](const Bench& bench) {
      return bench.emulated != request.emulated || bench.accuracy != tier_ || ledger_.champions(bench).empty();
    });
    if (usable.empty()) {
      if (!request.emulated)
        remark(
            "The ledger has no champion from a GPU at the {} tier, so these are the kernels that come with the "
            "problem.",
            tier_);
      return;
    }
    const auto named =
        std::ranges::find_if(usable, [&](const Bench& bench) { return is_card(bench.device, request.card); });
    const bool found = !request.card.empty() && named != usable.end();
    const std::string device = (found ? *named : usable.front()).device;
    std::erase_if(usable, [&](const Bench& bench) { return bench.device != device; });
    std::ranges::stable_partition(usable, [&](const Bench& bench) { return is_current(bench); });
    selection_.bench = usable.front();
    if (!request.emulated) {
      remark("The champions are those of {}{}.", bench_line(usable.front()),
             found || request.card.empty() ? "" : ", since the ledger has none from the " + request.card);
    }
    std::set<Shape> covered;
    for (const Bench& bench : usable) {
      for (const Champion& champion : ledger_.champions(bench)) {
        if (!covered.insert(champion.shape).second) continue;
        Nominee& nominee = nominees_.emplace_back(nominee_of(champion, bench));
        if (!problem_.contract.objection(champion.shape).empty())
          nominee.objection = "that is no shape of the problem any more";
      }
    }
  }

  void note_other_tiers(const SelectionRequest& request) {
    if (project_.accuracy_is_named() || !is_demanding_tier()) return;
    for (const std::string& tier : problem_.contract.accuracies) {
      if (tier == tier_) continue;
      const std::string reason =
          fmt::format("it has met only the {0} tier, and your own data gets {1}; --accuracy {0} takes it", tier, tier_);
      std::set<Shape> named;
      for (const Bench& bench : benches_) {
        if (bench.accuracy != tier || bench.emulated != request.emulated) continue;
        for (const Champion& champion : ledger_.champions(bench)) {
          if (named.insert(champion.shape).second)
            selection_.passed_over.push_back({champion.shape, origin_of(champion.attempt), reason});
        }
      }
      for (const ShippedKernel& kernel : problem_.champions) {
        if (kernel.accuracy != tier || !named.insert(kernel.shape).second) continue;
        selection_.passed_over.push_back({kernel.shape, kernel.file, reason});
      }
    }
  }

  // Who lists champions in champions.yaml has judged the problem's kernels. A bare starting kernel has to show it.
  void nominate_shipped(const SelectionRequest& request) {
    for (const Route& route : make_routes(problem_, tier_, {})) {
      const bool general = !route.shape;
      if (general ? problem_.blank : request.attempt.has_value()) continue;
      const bool unproven = general && problem_.champions.empty() && !has_passed(route.candidate);
      nominees_.push_back({route, unproven ? "it has not been judged" : ""});
    }
  }

  [[nodiscard]] bool has_passed(const Candidate& candidate) const {
    return std::ranges::any_of(benches_, [&](const Bench& bench) {
      const auto twin = is_current(bench) ? ledger_.find_twin(bench.id, candidate, std::nullopt) : std::nullopt;
      return twin && ledger_.summaries({*twin}).at(0).verdict.outcome == Outcome::promoted;
    });
  }

  [[nodiscard]] std::string known_failure(const Candidate& candidate) const {
    for (const Bench& bench : benches_) {
      const std::optional<AttemptId> failed =
          is_current(bench) ? ledger_.find_failure(bench.id, candidate) : std::nullopt;
      if (!failed) continue;
      const std::string why =
          ledger_.dethronement_of(*failed).value_or(ledger_.summaries({*failed}).at(0).verdict.detail);
      return fmt::format("it failed as {}: {}", origin_of(*failed), why);
    }
    return "";
  }

  void examine() {
    std::vector<Nominee*> doubted;
    for (Nominee& nominee : nominees_) {
      if (nominee.objection.empty()) nominee.objection = known_failure(nominee.route.candidate);
      if (nominee.objection.empty() && !nominee.doubt.empty()) doubted.push_back(&nominee);
    }
    if (doubted.empty()) return;
    std::unique_ptr<WorkerEvaluator> opened;
    std::vector<Verdict> verdicts(doubted.size());
    try {
      WorkerEvaluator& evaluator = evaluator_ != nullptr ? *evaluator_ : *(opened = project_.open_evaluator());
      parallel_for(doubted.size(), core_count(), [&](size_t i) { verdicts[i] = check(evaluator, doubted[i]->route); });
    } catch (const Error& error) {
      verdicts.assign(doubted.size(), {Outcome::inconclusive, error.what()});
    }
    for (size_t i = 0; i < doubted.size(); ++i) conclude(*doubted[i], verdicts[i]);
  }

  // A GPU's champion is checked on the emulator at the emulator's shapes.
  [[nodiscard]] Verdict check(WorkerEvaluator& evaluator, const Route& route) const {
    const bool emulated = evaluator.device().emulated;
    const bool in_reach = !emulated || (route.shape && !cases_at(problem_.emulated, *route.shape).empty());
    if (!in_reach && route.champion && is_demanding_tier())
      return {Outcome::inconclusive, "its accuracy at that size takes a GPU to check"};
    return evaluator.replay(route.candidate, in_reach ? route.shape : std::nullopt);
  }

  void conclude(Nominee& nominee, const Verdict& verdict) {
    const std::string name =
        nominee.route.origin + (nominee.route.shape ? " at " + to_string(*nominee.route.shape) : "");
    if (is_correct(verdict.outcome)) {
      if (nominee.route.champion)
        remark("warning: {} had to be checked again, as {}. It passes, but its time may be out of date.", name,
               nominee.doubt);
    } else if (!is_blameless(verdict.outcome) && !verdict.declined) {
      nominee.objection =
          fmt::format("{}, and it is now {}: {}", nominee.doubt, to_string(verdict.outcome), verdict.detail);
    } else if (nominee.needs_proof) {
      nominee.objection = fmt::format("{}, and it cannot be checked here ({}); `{}` on a GPU does that", nominee.doubt,
                                      verdict.detail, project_.command_line("run --attempts 0"));
    } else {
      remark("warning: {} is taken unchecked: {}, and it cannot be checked here ({}).", name, nominee.doubt,
             verdict.detail);
    }
  }

  void admit(Nominee& nominee) {
    Route& route = nominee.route;
    if (!nominee.objection.empty())
      return selection_.passed_over.push_back({route.shape, route.origin, nominee.objection});
    const auto is_same = [&](const Route& other) {
      return other.shape == route.shape && fingerprint(other.candidate) == fingerprint(route.candidate);
    };
    if (std::ranges::none_of(selection_.routes, is_same)) selection_.routes.push_back(route);
  }

  [[nodiscard]] UsageError nothing_left() const {
    std::string reasons;
    for (const PassedOver& kernel : selection_.passed_over)
      reasons += fmt::format("\n{}: {}", kernel.origin, kernel.reason);
    return UsageError(
        "{} has no kernel that has passed on a GPU; run it there, name a correct attempt as in `{}`, or give it a "
        "right `start` in its problem.yaml{}",
        problem_.name, project_.command_line("export ID"), reasons);
  }

  template <typename... Args>
  void remark(fmt::format_string<Args...> format, Args&&... args) {
    selection_.remarks.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  Project& project_;
  const Problem& problem_;
  std::string tier_;
  const Ledger& ledger_;
  WorkerEvaluator* evaluator_;
  std::vector<Bench> benches_;
  std::vector<Nominee> nominees_;
  KernelSelection selection_;
};

}  // namespace

KernelSelection select_kernels(Project& project, const Ledger& ledger, const SelectionRequest& request,
                               WorkerEvaluator* evaluator) {
  return Selector(project, ledger, evaluator).select(request);
}

}  // namespace hone
