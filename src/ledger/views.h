#pragma once

#include "core/attempt.h"

namespace hone {

// What the dashboard and `history` ask of the ledger. Each stays quick with 100,000 attempts.

struct Search {
  enum class Order { id, outcome, proposer, time, speedup, usd };

  std::optional<BenchId> bench;
  std::optional<RunId> run;
  std::optional<AttemptId> parent;
  std::optional<Shape> shape;  // that it aimed at or was timed at
  std::optional<Outcome> outcome;
  std::optional<std::string> proposer;  // or a model's name
  std::optional<std::string> text;      // in the idea or the detail, in any case
  Order order = Order::id;
  bool descending = true;
  int64_t offset = 0;
  int64_t limit = -1;
};

struct Found {
  int64_t total = 0;  // before the offset and the limit
  std::vector<AttemptId> ids;
};

// An attempt's place among its relatives, and its result at the shape that it aimed at, else its best.
struct Standing {
  int64_t children = 0;
  std::optional<Micros> time;
  std::optional<double> speedup, error;
};

// A point on the way, with all that had been used up to it.
struct Milestone {
  AttemptId attempt{};
  int64_t attempts = 0;
  Seconds time{};
  double usd = 0;
};

struct Promotion {
  Milestone at;
  std::string proposer, idea;
  Shape shape;
  Micros time{};
  std::optional<double> speedup, error;
};

struct ModelSpend {
  std::string model;
  int64_t calls = 0;
  Usage usage;
};

struct Tally {
  Milestone end;
  std::vector<Promotion> promotions;  // in order
  std::map<std::string, int64_t> outcomes;
  std::vector<ModelSpend> models;
};

}  // namespace hone
