// The eigenvalues of D + rho z z', which are the roots of f(x) = 1 + sum of weight / (pole - x), in FP64.
//
// T is scaled so that its largest entry lies in [1, 2). Two changes, both far under FP32's rounding, make every problem
// regular: tiny entries of z are dropped, and the other poles are pushed apart. If f is then zero to a share e of its
// terms' sizes, the vectors z / (pole - root) are orthogonal to about e / min |z|, however close the poles are. With e
// near 2^-52 and |z| above 2^-29, that is FP32's accuracy.
#pragma once

#include <hone/approximate.cuh>
#include <hone/math.cuh>

namespace divide {

// The pole of rank r moves up by r times this.
constexpr double kPoleGap = 0x1p-42;

// Whether an entry of z, which has `size` entries and the length sqrt(2), is kept. All that are dropped together change
// the matrix by less than 3 eps.
__forceinline__ bool is_coupled(float rho, float z, int size) {
  const float coupling = rho * z;
  return coupling * coupling * size > 0x1p-44f;
}

struct alignas(16) Pole {
  double at, weight;  // the weight is rho z^2
};

// The root is origin + offset, where the origin is the nearest pole.
struct Root {
  double origin, offset, slope;
};

// All that is needed for the entries of a root's eigenvector.
struct alignas(16) RootVector {
  double origin;
  float offset, scale;

  // No pole is nearer than the offset, so the subtraction in FP32 cancels one bit at most.
  __forceinline__ float entry(double pole, float z) const {
    return z * quick_inverse(static_cast<float>(pole - origin) - offset) * scale;
  }
};

__forceinline__ RootVector vector_of(const Root& root, float rho, double length) {
  return {root.origin, static_cast<float>(root.offset), static_cast<float>(length * sqrt(rho / root.slope))};
}

// The value and the derivative of some of f's terms.
struct Terms {
  double value = 0, slope = 0;
};

template <int kStep>
__forceinline__ Terms add_terms(const Pole* first, int count, double origin, double offset) {
  Terms terms;
#pragma unroll 4
  for (int i = 0; i < count; ++i) {
    const Pole pole = first[kStep * i];
    const double inverse = reciprocal((pole.at - origin) - offset), term = pole.weight * inverse;
    terms.value += term;
    terms.slope = fma(term, inverse, terms.slope);
  }
  return terms;
}

// The root between 0 and `span` of g(t) - weight / t, where g is a constant plus a pole at `span`, and has the given
// value and slope at `offset`.
__forceinline__ double model_root(double weight, double value, double slope, double offset, double span) {
  const double far_term = slope * (span - offset), constant = value - far_term;
  const double middle = fma(value, span, fma(-far_term, offset, weight)), product = 2 * weight * span;
  const double square = fma(middle, middle, -2 * constant * product), root = square * reciprocal_root(square);
  return (middle > 0 ? product : middle - root) * reciprocal(middle > 0 ? middle + root : 2 * constant);
}

// The root above pole j of `count` ascending poles. The steps are those of LAPACK's dlaed4: each solves a model with
// two poles. They stay inside a bracket, and bisection of the offset's logarithm finishes what they do not.
__forceinline__ Root secular_root(const Pole* poles, int count, int j, float rho) {
  constexpr int kModelSteps = 32, kMostSteps = kModelSteps + 64;
  const bool last = j == count - 1;
  const Pole left = poles[j], right = poles[last ? j : j + 1];
  // The last root is at most 2 rho above its pole. It gets a neighbour without weight, more than twice as far away.
  double span = last ? 4.01 * rho : right.at - left.at, near = left.weight, far = last ? 0 : right.weight;
  Root root = {left.at, span / 2, 1};
  double low = 0x1p-120, high = root.offset, previous = 0;  // the bracket is of the offset's size
  bool lumps = last;  // whether the model moves the poles behind the origin to the origin, or to the far pole

  for (int step = 0; step < kMostSteps; ++step) {
    const Terms below = add_terms<1>(poles, j, root.origin, root.offset);
    const Terms above = add_terms<-1>(poles + count - 1, count - j - 2, root.origin, root.offset);
    const double outer = 1 + below.value + above.value;
    if (step == 0 && !last && outer * root.offset < near - far) {
      root.origin = right.at, root.offset = -root.offset;
      span = -span, near = right.weight, far = left.weight;
    }
    const double offset = root.offset, to_near = reciprocal(offset), to_far = reciprocal(span - offset);
    const double near_term = near * to_near, far_term = far * to_far, rest = outer + far_term, f = rest - near_term;
    const double behind = span > 0 ? below.slope : above.slope;
    const double ahead = (span > 0 ? above.slope : below.slope) + far_term * to_far;
    root.slope = behind + ahead + near_term * to_near;
    if (fabs(f) <= 0x1p-52 * (1 - below.value + above.value + fabs(near_term) + fabs(far_term))) break;

    if ((f > 0) == (span > 0)) {
      high = fabs(offset);
    } else {
      low = fabs(offset);
    }
    if (step > 1 && f * previous > 0 && fabs(f) > 0.1 * fabs(previous)) lumps = !lumps;
    previous = f;
    const double moved = lumps && step > 0 ? behind : 0;  // the first model takes all outer terms as constant
    const double next = model_root(fma(moved * offset, offset, near), fma(moved, offset, rest),
                                   step == 0 ? far_term * to_far
                                   : lumps   ? ahead
                                             : ahead + behind,
                                   offset, span);
    root.offset = next;
    if (step > 0 && fabs(next - offset) <= 0x1p-27 * fabs(offset)) break;  // what is left is its square
    const double size = span > 0 ? next : -next;
    if (step >= kModelSteps || !(size > low && size < high)) root.offset = copysign(sqrt(low * high), span);
  }
  return root;
}

}  // namespace divide
