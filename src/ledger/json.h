#pragma once

#include <nlohmann/json.hpp>

#include "ledger/attempt_record.h"

namespace hone {

// The ledger's records as --json prints them and the dashboard reads them. Later releases only add fields.
using Json = nlohmann::ordered_json;

Json summary_json(const Attempt& attempt);
Json attempt_json(const AttemptRecord& record);
inline Json attempt_json(const Attempt& attempt, const Ledger& ledger) {
  return attempt_json(record_of(attempt, ledger));
}
Json verdict_json(const Verdict& verdict);
Json case_json(const CaseResult& result);
Json bench_json(const Bench& bench);
Json champions_json(const Bench& bench, const std::vector<Champion>& champions);
Json usage_json(const Usage& usage);
Json episode_json(const Episode& episode);
Json step_json(const Episode::Step& step);
Json submission_json(const Submission& submission);

template <typename T, typename Convert>
Json json_or_null(const std::optional<T>& value, const Convert& convert) {
  return value ? Json(convert(*value)) : Json();
}

}  // namespace hone
