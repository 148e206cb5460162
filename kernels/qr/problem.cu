// The QR problem's side of the judge: what the inputs are, and what makes an output right.
#include <hone/problem.cuh>

#include "judge/check_board.cuh"
#include "judge/check_strict.cuh"
#include "judge/families.cuh"

HONE_GENERATE(Plan& plan, const QrCase& io) {
  plan_inputs(plan, io.a, io.batch, io.n, io.n, {io.family, io.cond, io.seed, io.accuracy == Accuracy::strict});
}

HONE_CHECK(Plan& plan, const QrCheck& io) {
  clear(plan, io.residuals, 3);
  io.accuracy == Accuracy::strict ? plan_strict_check(plan, io) : plan_board_check(plan, io);
}
