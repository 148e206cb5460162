#pragma once

// What passes between the orchestrator and a worker. A request carries all that it needs, so a worker shares no files
// with the orchestrator and can be replaced at any time.
//
// The orchestrator sends a Setup, and then any number of Requests. To each of them the worker sends any number of
// Announcements, and then one Reply. Each kind of request names the type of its result.

#include <optional>
#include <variant>

#include "core/worker_settings.h"
#include "measure/race.h"
#include "support/channel.h"

namespace hone {

struct Setup {
  using Result = DeviceInfo;
  bool emulated = false;
  bool measure_ceilings = false;
  Limits limits;
  Rules rules;
  DeviceInfo card = board_card("H100");  // what the emulator stands in for
  bool sanitize = false;                 // answer an ExerciseRequest under compute-sanitizer, where that is installed
  std::optional<TorchSource> torch;
  Interpreter python;  // for that
};

using Survey = std::optional<std::vector<std::string>>;  // the kernels that a plan names; nothing if it declines

// Runs plans, to learn which kernels to compile.
struct SurveyRequest {
  using Result = std::vector<Survey>;
  Party party = Party::challenger;  // whose `program` it is
  Program program;
  std::vector<PlanRequest> plans;
};

// Runs one plan, for all that it writes.
struct PlanWordsRequest {
  using Result = Words;
  Program program;
  PlanRequest plan;
};

// A candidate, the problem's generator and checker, and the cases that both are compiled for.
struct Workload {
  Party party = Party::challenger;
  Program program;
  Program problem;
  std::vector<Case> cases;
  bool is_draft = false;  // then the inputs are the same each time, and the reply has what each checked case printed
  int draw = 0;           // of a draft's check: each number has other inputs
};

// Runs and checks each case once. A failure comes with the results up to it.
struct CheckRequest {
  using Result = std::vector<CaseResult>;
  Workload work;
  std::optional<Program> general;  // of a problem.cu: it stands in for a reference
};

// Spoils a right program's results for cases at one shape, and has the problem's checker grade them.
struct SpoilRequest {
  using Result = std::vector<Residual>;
  Workload work;
};

// Runs each case without the checker, for a tool that watches the kernels.
struct ExerciseRequest {
  using Result = std::monostate;
  Workload work;
};

// Times the cases against the champion's times for them.
struct RaceRequest {
  using Result = RaceResult;
  Workload work;
  std::optional<Program> champion;
  Stage stage = Stage::screen;
};

struct Applied {
  std::vector<std::string> outputs;  // raw tensors
  CaseResult check;
};

// Runs on the caller's tensors, at the shape of the one case.
struct ApplyRequest {
  using Result = Applied;
  Workload work;
  std::vector<std::string> inputs;
};

enum class CounterAccess {
  granted,
  failed,  // this time; the next try may succeed
  no_tool,
  no_permission,
};

struct Counters {
  std::string text;  // lines for a prompt; empty if none could be read
  CounterAccess access = CounterAccess::granted;
};

// Reads the hardware counters of one kernel.
struct CountersRequest {
  using Result = Counters;
  Workload work;
  std::string kernel;
};

// Times each step of the one case.
struct StepsRequest {
  using Result = std::vector<StepTime>;
  Workload work;
};

// Runs the one case with an instrumented program.
struct CostsRequest {
  using Result = Costs;
  Workload work;
  std::string kernel;
};

struct Samples {
  std::map<int64_t, Hotspot> by_offset;  // of an instruction in its kernel. They have no places
  Counters counters;
};

// Reads the hardware counters of one launch, and samples where its warps are.
struct SamplesRequest {
  using Result = Samples;
  Workload work;
  std::string symbol;  // the kernel's
  size_t launch = 0;   // among those of that kernel
};

// Times the reference of a problem.py.
struct BaselineRequest {
  using Result = Micros;
  Case input;
  bool compiled = false;  // by torch.compile
};

using Request =
    std::variant<SurveyRequest, PlanWordsRequest, CheckRequest, ExerciseRequest, RaceRequest, ApplyRequest,
                 CountersRequest, SpoilRequest, StepsRequest, CostsRequest, SamplesRequest, BaselineRequest>;

struct Failure {
  Outcome outcome = Outcome::inconclusive;
  std::string detail;
  std::string log;
  bool transient = false;  // the machine's doing, so another worker may well succeed
  Cause cause = Cause::other;
  Party party = Party::hone;  // whose code was running. A failure of hone's own is always `inconclusive`
};

struct Printed {
  std::string during;  // as in an Announcement
  std::string text;
};

struct Reply {
  std::optional<Failure> failure;
  std::variant<std::monostate, DeviceInfo, std::vector<Survey>, Words, std::vector<CaseResult>, RaceResult, Applied,
               Counters, std::vector<Residual>, std::vector<StepTime>, Costs, Samples, Micros>
      result;
  std::vector<Printed> printed;
  Seconds device_time{};  // without the wait for the device
};

// Whose code runs next, and on what.
struct Announcement {
  Party party = Party::hone;
  std::string what;
  size_t calls = 1;  // of a plan, each of which may take `limits.run_seconds`
};

using WorkerMessage = std::variant<Announcement, Reply>;

Message encode(const Setup& setup);
Message encode(const Request& request);
Message encode(const WorkerMessage& message);

// Each throws Error if the message is not of its kind.
Setup decode_setup(const Message& message);
Request decode_request(Message message);
WorkerMessage decode_worker_message(Message message);

}  // namespace hone
