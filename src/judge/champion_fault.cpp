#include "judge/champion_fault.h"

namespace hone {
namespace {

// A deadline under this many times the champion's own time can pass without a hang.
constexpr double kLeastHeadroom = 10;

}  // namespace

Blame blame_for(const ChampionFault& fault, const Limits& limits) {
  if (is_blameless(fault.outcome) || fault.cause == Cause::compile_limit) return Blame::surroundings;
  if (fault.cause != Cause::run_limit) return Blame::champion;
  return limits.run < kLeastHeadroom * fault.recorded_time ? Blame::surroundings : Blame::unclear;
}

}  // namespace hone
