#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/candidate.h"
#include "core/device_info.h"
#include "core/verdict.h"

namespace hone {

// `cached` is part of `input`, and `reasoning` is part of `output`.
struct Usage {
  int64_t input = 0, cached = 0, output = 0, reasoning = 0;
  double usd = 0;              // of the calls whose cost is known
  int64_t unpriced_calls = 0;  // the others: replies through `tell`, and those of a model without a price

  [[nodiscard]] int64_t tokens() const { return input + output; }
  Usage& operator+=(const Usage& other);
};

// "$1.20", "unknown cost" or "$1.20 and 3 calls of unknown cost".
std::string format_cost(const Usage& usage);
std::string format_call_cost(const Usage& usage);  // with the digits that one call needs: "$0.0213"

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

using Baselines = std::map<std::string, Micros>;  // the times of PyTorch, by how it is run

constexpr const char *kEagerBaseline = "eager PyTorch", *kCompiledBaseline = "torch.compile";

// "eager PyTorch takes 12.0 µs and torch.compile takes 8.0 µs". Empty if there are none.
std::string describe_baselines(const Baselines& baselines);

struct BenchShape {
  Shape shape;
  int weight = 0;  // its number of cases
  Micros floor{};
  Baselines baselines;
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

std::string bench_line(const Bench& bench);  // "qr at board accuracy on NVIDIA H100 (NVRTC 13.0)"

// Why the times of one bench do not compare with another's, as in "the compiler is NVRTC 13.0, not NVRTC 12.8".
std::string describe_change(const Bench& before, const Bench& after);

struct Champion {
  Shape shape;
  AttemptId attempt{};
  Candidate candidate;
  Micros time{};
  std::optional<double> error;
  bool needs_recheck = false;  // it won under an earlier release, whose judge asked less
};

const Champion* champion_of(const std::vector<Champion>& champions, const Shape& shape);

// The largest, if the problem is lossy.
std::optional<double> worst_error(const std::vector<Champion>& champions);

// The geometric mean over the benchmark cases. Nothing until every shape has a champion.
std::optional<Micros> score(const Bench& bench, const std::vector<Champion>& champions);

}  // namespace hone
