// The QR problem's side of the judge: what the inputs are, and what makes an output right.
#include <hone/problem.cuh>

#include "judge/checker.cuh"
#include "judge/families.cuh"

HONE_GENERATE(Plan& plan, const QrCase& io) { plan_inputs(plan, io); }

// With Q the product of the reflectors, eps = 2^-23 and the norm the largest column sum, every matrix must have
//   |triu(H) - Q'A| <= factor * n * eps * |A|   and   |Q'Q - I| <= orthogonality * n * eps.
HONE_CHECK(Plan& plan, const QrCheck& io) {
  const bool strict = io.accuracy == Accuracy::strict && io.n >= 32;
  const double unit = io.n * 0x1p-23;
  plan_residuals(plan, io, (strict ? 1 : 20) * unit, (strict ? 5 : 100) * unit);
}
