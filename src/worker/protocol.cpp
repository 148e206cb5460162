#include "worker/protocol.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "support/error.h"
#include "worker/fields/device.h"
#include "worker/fields/plan.h"
#include "worker/fields/problem.h"

namespace hone {

HONE_FIELDS(Limits, compile, run, memory_bytes, silence)
HONE_FIELDS(Setup, emulated, measure_ceilings, limits, rules, card, sanitize, torch, python)
HONE_FIELDS(SurveyRequest, party, program, plans)
HONE_FIELDS(PlanWordsRequest, program, plan)
HONE_FIELDS(Workload, party, program, problem, cases, is_draft, draw)
HONE_FIELDS(CheckRequest, work, general)
HONE_FIELDS(SpoilRequest, work)
HONE_FIELDS(ExerciseRequest, work)
HONE_FIELDS(RaceRequest, work, champion, stage)
HONE_FIELDS(ApplyRequest, work, inputs)
HONE_FIELDS(CountersRequest, work, kernel)
HONE_FIELDS(StepsRequest, work)
HONE_FIELDS(CostsRequest, work, kernel)
HONE_FIELDS(SamplesRequest, work, symbol, launch)
HONE_FIELDS(BaselineRequest, input, compiled)
HONE_FIELDS(Timing, median, low, high, samples, error)
HONE_FIELDS(CaseResult, input, residuals, timing)
HONE_FIELDS(Speedup, estimate, low, high, pairs)
HONE_FIELDS(StepTime::Call, index, time)
HONE_FIELDS(StepTime, name, calls, total, each)
HONE_FIELDS(ShapeResult, shape, time, rival, speedup, promoted, binary, clock_mhz, steps, error)
HONE_FIELDS(RaceResult, won, cases, champion_cases, shape, disturbed)
HONE_FIELDS(Applied, outputs, check)
HONE_FIELDS(Counters, text, access)
HONE_FIELDS(Hotspot, places, cost, stalls)
HONE_FIELDS(Costs, phases, hotspots)
HONE_FIELDS(Samples, by_offset, counters)
HONE_FIELDS(Printed, during, text)
HONE_FIELDS(Failure, outcome, detail, log, transient, cause, party)
HONE_FIELDS(Reply, failure, result, printed, device_time)
HONE_FIELDS(Announcement, party, what, calls)

namespace {

template <typename T>
Message pack(const T& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(value);
  Message message;
  message.push_back(std::move(bytes).str());
  return message;
}

template <typename T>
T unpack(Message message) {
  try {
    std::istringstream bytes(std::move(message.at(0)));
    T value;
    cereal::BinaryInputArchive{bytes}(value);
    return value;
  } catch (const std::exception& error) {
    throw Error("a message between hone and its worker is malformed ({}); both must be the same build", error.what());
  }
}

}  // namespace

Message encode(const Setup& setup) { return pack(setup); }
Message encode(const Request& request) { return pack(request); }
Message encode(const WorkerMessage& message) { return pack(message); }

Setup decode_setup(const Message& message) { return unpack<Setup>(message); }
Request decode_request(Message message) { return unpack<Request>(std::move(message)); }
WorkerMessage decode_worker_message(Message message) { return unpack<WorkerMessage>(std::move(message)); }

}  // namespace hone
