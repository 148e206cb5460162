#pragma once

// The stages that ask whether a candidate is right. Each passes over the cases that its plan declines, adds what it
// measures to the verdict, and throws a Fault if the candidate fails.

#include <vector>

#include "judge/examination.h"

namespace hone {

void check_until_failure(Examination& exam, const std::vector<Case>& cases);

// Goes on after a wrong answer, so that the verdict shows every family that fails.
void check_all(Examination& exam, const std::vector<Case>& cases);

// Checks one case on the inputs of draws 1 to `draws`. Outside a draft's tests, every check has new inputs anyway.
void check_further_draws(Examination& exam, const Case& input, int draws);

// An error near its bound may be above it for the next input. So the cases that came closest are drawn again, until
// their errors vary by much less than the room that is left.
void redraw_close_cases(Examination& exam);

// Runs a few of the cases under compute-sanitizer, where the worker has it.
void sanitize(Examination& exam, const std::vector<Case>& cases);

}  // namespace hone
