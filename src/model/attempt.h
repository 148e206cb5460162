#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/candidate.h"
#include "model/device_info.h"
#include "model/verdict.h"

namespace hone {

// `cached` is part of `input`, and `reasoning` is part of `output`.
struct Usage {
  int64_t input = 0, cached = 0, output = 0, reasoning = 0;
  double usd = 0;

  [[nodiscard]] int64_t tokens() const { return input + output; }
  Usage& operator+=(const Usage& other);
};

struct Proposal {
  std::string proposer;  // "seed", "tuner", "model" or "user"
  std::string idea;      // one line on what it tries
  std::optional<AttemptId> parent;
  std::optional<Shape> shape;        // what it aims at; nothing means every shape that it serves
  Candidate candidate;               // without source if the proposal yielded no code
  std::optional<Verdict> rejection;  // why there is nothing to judge

  // The ledger fills these in from the call that a model's proposal answers.
  std::optional<CallId> call;
  std::string model, effort, move;
  std::string prompt, reply;
  Usage usage;
};

struct BenchShape {
  Shape shape;
  int weight = 0;  // its number of cases
  Micros floor{};
};

// The conditions under which times compare.
struct Bench {
  BenchId id{};
  std::string problem;
  std::string version;
  std::string accuracy;
  std::string device;
  std::string compiler;
  bool emulated = false;
  std::vector<BenchShape> shapes;
};

struct Champion {
  Shape shape;
  AttemptId attempt{};
  Candidate candidate;
  Micros time{};
  std::optional<double> error;
};

const Champion* champion_of(const std::vector<Champion>& champions, const Shape& shape);

// The largest, if the problem is lossy.
std::optional<double> worst_error(const std::vector<Champion>& champions);

// The geometric mean over the benchmark cases. Nothing until every shape has a champion.
std::optional<Micros> score(const Bench& bench, const std::vector<Champion>& champions);

}  // namespace hone
