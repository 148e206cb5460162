#include "judge/draft_tester.h"

#include <fmt/core.h>

#include <algorithm>

#include "judge/champion_fault.h"
#include "judge/checks.h"
#include "judge/draft_profile.h"
#include "judge/timing.h"
#include "support/text.h"

namespace hone {
namespace {

constexpr size_t kMostShownBytes = 8 << 10, kMostShownCalls = 8;

// Of a case that ran twice only the second call is shown, which is the one that failed if any did.
std::string show_printed(std::vector<Printed> printed) {
  std::vector<Printed> shown;
  for (; !printed.empty() && shown.size() < kMostShownCalls; printed.pop_back()) {
    if (std::ranges::count(shown, printed.back().during, &Printed::during) == 0)
      shown.insert(shown.begin(), printed.back());
  }
  std::string text;
  for (const Printed& call : shown) {
    text += fmt::format("[{}]\n{}", call.during, clip(call.text, kMostShownBytes / shown.size()));
    if (!text.ends_with('\n')) text += '\n';
  }
  return text;
}

// Empty if the problem can make such inputs.
std::string objection_to(const Case& input, const Problem& problem) {
  const Contract& contract = problem.contract;
  const Case plain = unstressed(input);
  if (std::ranges::count(contract.families, plain.family) == 0) return suggest(plain.family, contract.families);
  if (plain != input && std::ranges::count(problem.stresses, stress_of(input)) == 0) {
    return "the problem has no such stress";
  }
  if (input.parameters.size() != contract.parameters.size()) {
    return fmt::format("a case has {} parameters", contract.parameters.size());
  }
  return contract.objection(input.shape);
}

std::vector<Case> joined(std::vector<Case> cases, const std::vector<Case>& more) {
  for (const Case& input : more) {
    if (std::ranges::count(cases, input) == 0) cases.push_back(input);
  }
  return cases;
}

void conclude_correct(Verdict& verdict) {
  verdict.outcome = Outcome::not_faster;
  verdict.detail = verdict.cases.size() == 1 ? "correct on " + to_string(verdict.cases.front().input)
                                             : fmt::format("correct on {} cases", verdict.cases.size());
}

}  // namespace

void PooledTester::prepare(const Candidate& draft, const Shape& shape) {
  test(draft, suite_.timed_at(shape).front(), [&](Examination& exam) { exam.workload(suite_.timed_at(shape)); });
}

DraftTest PooledTester::check(const Candidate& draft, const Shape& shape, bool thorough) {
  return test(draft, suite_.timed_at(shape).front(), [&](Examination& exam) {
    const std::vector<Case> opening = joined(suite_.small(), suite_.timed_at(shape));
    if (thorough) check_all(exam, joined(opening, gate_at(shape)));
    // A fault that shows in one order of threads must show here, wherever the case stands in the judge's list.
    check_until_failure(exam, repeated(opening));
    if (thorough) redraw_close_cases(exam);
    conclude_correct(exam.verdict);
  });
}

DraftTest PooledTester::check(const Candidate& draft, const Case& input, int draws) {
  return test(draft, input, [&](Examination& exam) {
    check_until_failure(exam, repeated({input}));
    check_further_draws(exam, input, draws - 1);
    conclude_correct(exam.verdict);
  });
}

DraftTest PooledTester::time(const Candidate& draft, const Shape& shape, const std::optional<Champion>& champion) {
  return race(draft, suite_.timed_at(shape), champion);
}

DraftTest PooledTester::time(const Candidate& draft, const Case& input, const std::optional<Champion>& champion) {
  return race(draft, {input}, champion);
}

DraftTest PooledTester::race(const Candidate& draft, const std::vector<Case>& cases,
                             const std::optional<Champion>& champion) {
  return test(draft, cases.front(), [&](Examination& exam) {
    check_until_failure(exam, cases);  // a race would not say where it is wrong
    try {
      race_on(exam, cases, Stage::preview, champion ? &*champion : nullptr);
    } catch (const ChampionFault& fault) {
      exam.remarks.push_back(fmt::format("the champion #{} could not race: {}", number(fault.champion), fault.what()));
      race_on(exam, cases, Stage::preview, nullptr);
    }
    conclude(exam.verdict, builder_.device().emulated);
  });
}

DraftTest PooledTester::profile(const Candidate& draft, const Case& input, const std::string& kernel) {
  DraftProfile profile;
  DraftTest result = test(draft, input, [&](Examination& exam) {
    check_until_failure(exam, {input});
    const size_t printed = exam.printed.size();
    profile = profile_draft(exam, input, kernel);
    exam.printed.resize(printed);  // the other calls print the same
    conclude_correct(exam.verdict);
  });
  result.profile = std::move(profile);
  return result;
}

DraftTest PooledTester::test(const Candidate& draft, const Case& input,
                             const std::function<void(Examination&)>& stages) {
  if (const std::string objection = objection_to(input, problem_); !objection.empty()) {
    return {{Outcome::inconclusive, fmt::format("{} has no case {}: {}", problem_.name, to_string(input), objection)}};
  }
  Examination exam{problem_, suite_, builder_, true};
  exam.run(draft, [&] {
    if (exam.accepted({input}).empty()) throw declined(to_string(input.shape));
    stages(exam);
  });
  return {.verdict = std::move(exam.verdict),
          .printed = show_printed(std::move(exam.printed)),
          .champion_cases = std::move(exam.champion_cases),
          .device_time = exam.device_time};
}

std::vector<Case> PooledTester::gate_at(const Shape& shape) const {
  if (!cases_at(suite_.benchmarks(), shape).empty()) return suite_.gate({shape});
  return joined(problem_.every_family(shape), suite_.stress_cases(shape));
}

}  // namespace hone
