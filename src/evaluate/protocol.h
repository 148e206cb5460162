#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/race.h"
#include "support/channel.h"

namespace hone {

// What passes between the orchestrator and a worker. A request carries all that it needs, so a worker shares no files
// with the orchestrator and can be replaced at any time.

// The first message. Its reply has the device.
struct Setup {
  bool emulated = false;
  bool measure_ceilings = false;
  Limits limits;
  Rules rules;
  std::string card = "H100";  // what the emulator stands in for
  bool sanitize = false;      // answer Verb::exercise under compute-sanitizer, where that is installed
  std::optional<TorchSource> torch;
  Interpreter python;  // for that
};

enum class Verb {
  survey,    // run `plans`, and reply with the kernels that each names
  plan,      // run `plans`, and reply with the words of each as a tensor
  check,     // run each of `cases` once
  exercise,  // the same without the checker
  race,      // time `cases` against `champion`
  apply,     // run on `tensors`, and reply with the outputs and their residuals
  count,     // reply with the hardware counters of the kernel that `tensors` names
};

struct Request {
  Verb verb = Verb::survey;
  Party party = Party::challenger;  // whose `program` it is
  Program program;
  std::optional<Program> champion;
  Program problem;
  std::vector<PlanRequest> plans;
  std::vector<Case> cases;
  Stage stage = Stage::screen;
  std::vector<std::string> tensors;
};

using Survey = std::optional<std::vector<std::string>>;  // nothing if the plan declines

struct Failure {
  Outcome outcome = Outcome::inconclusive;
  std::string detail;
  std::string log;
  bool transient = false;  // the machine's doing, so another worker may well succeed
};

struct Announcement {
  Party party = Party::hone;
  std::string what;
};

// Any number of replies with only an announcement come before the one that answers.
struct Reply {
  std::optional<Announcement> announcement;
  std::optional<Failure> failure;
  DeviceInfo device;
  std::vector<Survey> surveys;
  std::vector<CaseResult> cases;  // also those that ran before a failure
  RaceResult race;
  std::vector<std::string> tensors;
};

Message encode(const Setup& setup);
Message encode(const Request& request);
Message encode(const Reply& reply);
Setup decode_setup(const Message& message);
Request decode_request(Message message);
Reply decode_reply(Message message);

}  // namespace hone
