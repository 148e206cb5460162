#pragma once

#include <functional>

#include "evaluate/local.h"
#include "evaluate/suite.h"
#include "evaluate/workbench.h"

namespace hone {

// One candidate's way through the judge: the cheapest stage first, and no further than the first failure.
class Hearing {
 public:
  Hearing(const Problem& problem, const Suite& suite, Workbench& workbench, Endpoint* sanitizer)
      : problem_(problem), suite_(suite), workbench_(workbench), sanitizer_(sanitizer) {}

  Verdict challenge(const Candidate& candidate, const Scope& scope, const std::vector<Champion>& champions);
  Verdict replay(const Candidate& candidate, const std::optional<Shape>& shape, Gate gate);

 private:
  Verdict hear(const Candidate& candidate, const std::function<void()>& stages);
  void require_every_test();
  void compete(const Scope& scope);
  void check_untimed(const Scope& scope, Gate gate);

  std::vector<Shape> served_shapes();
  std::vector<Shape> screen(const std::vector<Shape>& shapes);
  void check(const std::vector<Case>& cases);
  void check_all(std::vector<Case> cases);
  void sanitize(const std::vector<Case>& cases);
  bool race(const Shape& shape, Stage stage);
  Program champion_program(const Champion& champion, const std::vector<Case>& cases);
  void conclude();

  const Problem& problem_;
  const Suite& suite_;
  Workbench& workbench_;
  Endpoint* sanitizer_;

  std::vector<Champion> champions_;
  Entrant entrant_;
  Verdict verdict_;
  std::string forfeit_;
  bool disturbed_ = false;
};

// Throws an `inconclusive` Fault for a time that is not this binary's, or that no kernel could reach.
void require_credible(const ShapeResult& result, const std::string& binary, Micros floor);

}  // namespace hone
