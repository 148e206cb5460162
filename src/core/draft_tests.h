#pragma once

// What a model can learn of a draft before it hands it in. None of it is recorded as a verdict, and nothing here
// promotes. The inputs come from a fixed seed, so a failure repeats, and the judge's secret inputs stay secret.

#include <optional>
#include <string>
#include <vector>

#include "core/attempt.h"

namespace hone {

struct Compilation {
  struct Listing {
    std::string kernel;
    std::vector<std::string> instructions;  // SASS, as in "@P0 FFMA R4, R2, R3, R4", and labels, which end in a colon
  };

  std::string log;  // the warnings of the compiler and the assembler
  std::vector<KernelUsage> kernels;
  std::vector<Listing> listings;  // if they were asked for
  std::string why_no_listings;
};

// Compiles for a device without using it. Several threads may call it at once.
class DraftCompiler {
 public:
  virtual ~DraftCompiler() = default;

  // The kernels that the plan names at this shape. Throws a Fault if the draft does not compile, or its plan fails or
  // declines.
  virtual Compilation compile(const Candidate& draft, const Shape& shape, bool with_listings) = 0;
};

// The time between a HONE_PHASE mark and the next, in one kernel.
struct PhaseTime {
  std::string kernel, name;
  double share = 0;  // of that kernel's time
  Micros time{};     // that share of all its launches
};

struct LineTime {
  std::string file;
  int line = 0;
  double share = 0;    // of the kernel's samples
  std::string stalls;  // what its warps mostly waited for; empty on the emulator
};

struct DraftProfile {
  std::vector<StepTime> steps;
  std::vector<PhaseTime> phases;  // the slowest first
  std::string kernel;             // the one that the rest is about
  std::vector<LineTime> lines;    // the slowest first
  std::string why_no_lines;
  std::string counters;  // lines of text; may be empty
};

struct DraftTest {
  // `not_faster` if nothing failed. Its cases have the residuals and times, its shapes the speed-up over the champion.
  Verdict verdict;
  std::string printed;                     // by the kernels' printf, whether they passed or not
  std::vector<CaseResult> champion_cases;  // of time(): the champion's times in the same race
  DraftProfile profile;                    // of profile()
  Seconds device_time{};                   // how long it held a device, without compiling and waiting
};

// Runs drafts on a device. A failed draft is a verdict, and only a fault of the machine throws. Several threads may
// call it at once. A call whose StopScope is stopped throws Interrupted, and disturbs no other.
class DraftTester {
 public:
  virtual ~DraftTester() = default;

  // The cases that time() runs on this device.
  [[nodiscard]] virtual const std::vector<Case>& benchmarks() const = 0;

  // Compiles what the calls below would at this shape, so that they find it in the cache. A draft's faults are left
  // for them to report.
  virtual void prepare(const Candidate& draft, const Shape& shape) = 0;

  // The small cases and the benchmarks at `shape`, up to the first that fails. With `thorough`, the judge's whole gate
  // for that shape, and all that fail.
  virtual DraftTest check(const Candidate& draft, const Shape& shape, bool thorough) = 0;

  // One case, which the plan must accept, on that many different inputs.
  virtual DraftTest check(const Candidate& draft, const Case& input, int draws) = 0;

  // A short race on the timed cases of one shape, or on any one case, which never dethrones the champion.
  virtual DraftTest time(const Candidate& draft, const Shape& shape, const std::optional<Champion>& champion) = 0;
  virtual DraftTest time(const Candidate& draft, const Case& input, const std::optional<Champion>& champion) = 0;

  // The lines are those of the kernel whose name starts with `kernel`, or else of the slowest.
  virtual DraftTest profile(const Candidate& draft, const Case& input, const std::string& kernel) = 0;
};

}  // namespace hone
