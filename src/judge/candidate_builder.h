#pragma once

#include <map>
#include <mutex>
#include <set>

#include "compile/compiler.h"
#include "pool/pool.h"
#include "pool/worker_client.h"

namespace hone {

// A candidate, and what is known so far of its plans.
struct BuiltCandidate {
  Build build;
  Party party = Party::challenger;
  std::map<Shape, Survey> plans;
  Seconds device_time{};  // that its plans have taken
};

// Throws a Fault if the problem has a board, and that would refuse one of the candidate's files.
void require_fit_for_board(const Problem& problem, const Candidate& candidate);

// A compiler and workers for one problem on one kind of device. It brings candidates to the point where they can run,
// which takes both in turn: the plan is compiled, then run, and then the kernels that it names are compiled.
// Several threads may share it. What a candidate does wrong throws a Fault.
class CandidateBuilder {
 public:
  CandidateBuilder(const Problem& problem, const Setup& setup, const fs::path& cache_folder,
                   std::unique_ptr<WorkerSource> source);

  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] const Compiler& compiler() const { return compiler_; }
  [[nodiscard]] int workers() const { return worker_.size(); }
  Endpoint& worker() { return worker_; }  // whichever is free

  [[nodiscard]] BuiltCandidate enter(const Candidate& candidate, Party party = Party::challenger) const;

  // The cases whose shape the candidate's plan accepts.
  std::vector<Case> accepted(BuiltCandidate& built, std::vector<Case> cases);

  // Compiles what accepted cases need, of the candidate and of the problem.
  Workload workload(BuiltCandidate& built, const std::vector<Case>& cases);

  // A champion, compiled for the cases of its shape. The latest for each shape is kept.
  Program champion_program(const Candidate& candidate, const std::vector<Case>& cases);

  // The general kernel of a problem.cu, compiled for these cases. Nothing if there is none that serves them all.
  std::optional<Program> general_program(const std::vector<Case>& cases);

  // The problem's generator and checker, with the kernels for these cases. Throws Error if they do not compile.
  Program problem_program(const std::vector<Case>& cases);

 private:
  std::vector<Survey> survey(BuiltCandidate& built, std::vector<PlanRequest> plans);

  const Problem& problem_;
  std::string accuracy_;
  Pool worker_;
  DeviceInfo device_;
  Compiler compiler_;

  std::mutex champion_mutex_;
  std::map<Shape, Build> champions_;

  std::mutex general_mutex_;
  std::optional<BuiltCandidate> general_;

  std::mutex problem_mutex_;
  std::optional<BuiltCandidate> problem_build_;
  std::set<PlanRequest> problem_plans_;
};

}  // namespace hone
