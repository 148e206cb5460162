#pragma once

#include "core/attempt.h"
#include "core/worker_settings.h"

namespace hone {

// A failure while a champion was compiled for a race, or ran in it. It says nothing of the challenger.
struct ChampionFault : Fault {
  ChampionFault(const Champion& defender, const Fault& fault)
      : Fault(fault), champion(defender.attempt), recorded_time(defender.time) {}

  AttemptId champion;
  Micros recorded_time;  // of one call, when it won
};

enum class Blame {
  champion,
  surroundings,  // the machine, or a limit that is too tight
  unclear,       // a missed deadline: the champion's doing only if it happens again in a new worker
};

// A dethronement is final, so a champion is blamed only for what nothing else explains.
Blame blame_for(const ChampionFault& fault, const Limits& limits);

}  // namespace hone
