#pragma once

#include "judge/worker_evaluator.h"
#include "ledger/ledger.h"

namespace hone {

// `evaluator: popcorn`. What passes on `emulator` and compiles for the board's GPU is timed there.
// Throws UsageError if the problem has no board, or popcorn is not installed.
std::unique_ptr<Evaluator> open_board_evaluator(std::unique_ptr<WorkerEvaluator> emulator, Ledger& ledger,
                                                const Problem& problem, const Settings& settings, const fs::path& runs);

}  // namespace hone
