#pragma once

// The stages that ask how fast a candidate is.

#include "core/attempt.h"
#include "judge/examination.h"

namespace hone {

// Races the candidate at one shape, against `champion` if there is one, and adds the times to the verdict. True if it
// won. Throws a ChampionFault if the champion fails, and another Fault if the candidate or the machine does.
bool race_at(Examination& exam, const Shape& shape, Stage stage, const Champion* champion = nullptr);
bool race_on(Examination& exam, const std::vector<Case>& cases, Stage stage, const Champion* champion);  // of one shape

// What no kernel can beat. That is the floor, but a problem.py may need only a part of its inputs, as a gather does, or
// less arithmetic than its reference does.
Micros least_possible_time(const Problem& problem, const DeviceInfo& device, const Shape& shape);

// Throws an `inconclusive` Fault for a time that is not this binary's or that no kernel could reach, and for a race
// that another process disturbed. A stage that decides nothing may be disturbed.
void require_credible(const RaceResult& result, Stage stage, const std::string& binary, Micros floor);

// Gives a candidate that has passed every stage its outcome, and a detail that tells of its best shape.
void conclude(Verdict& verdict, bool emulated);

}  // namespace hone
