// For problem.cu: random inputs.
#pragma once

#include <hone/judge/elements.cuh>
#include <hone/random.cuh>

namespace hone {

struct Normal {
  float deviation = 1, mean = 0;
  float outliers = 0;  // the share of the entries that get further noise, of deviation 10
  int row = 0;         // if set, each run of that many entries is scaled by a power of two between 2^-10 and 2^10
};

namespace detail {

// In a stress case, the top byte of the seed says how the judge wants the draws altered.
enum class Stress { none, large, small, shifted, negative, ties, zeros };

inline float altered(float draw, uint64_t seed, Element element, const Random& random) {
  const float shift = element == Element::f32 ? 1000 : 100;  // a narrow type would keep nothing of the draw
  switch (static_cast<Stress>(seed >> 56)) {
    case Stress::large:
      return draw * 100;
    case Stress::small:
      return draw * 1e-3f;
    case Stress::shifted:
      return draw + shift;
    case Stress::negative:
      return draw - shift;
    case Stress::ties:
      return rintf(draw);
    case Stress::zeros:
      return random.below(8) < 3 ? draw : 0;
    default:
      return draw;
  }
}

}  // namespace detail

__global__ void draw_normal(void* to, Element element, int64_t count, const uint64_t* seed, int tensor, float deviation,
                            float mean, float outliers, int row) {
  const Random random = Random{*seed}[tensor];
  for (int64_t i = grid_thread(); i < count; i += grid_threads()) {
    float value = mean + deviation * detail::altered(random[0][i].normal(), *seed, element, random[4][i]);
    if (random[1][i].below(1 << 30) < outliers * (1 << 30)) value += 10 * random[2][i].normal();
    if (row > 0) value = ldexpf(value, random[3][i / row].below(21) - 10);
    Reals(to, element).set(i, value);
  }
}

// Candidates are in the order of their users. Uneven groups are drawn from two runs of users, so the rest are empty.
__global__ void draw_users(int* user, int candidates, int users, bool even, const uint64_t* seed, int tensor) {
  const Random random = Random{*seed}[tensor];
  const int gap = random[0].below(users), gap_start = random[1].below(users - gap + 1);
  const double skew = exp2(random[2].below(1000) / 250.0 - 2);
  for (int64_t i = grid_thread(); i < candidates; i += grid_threads()) {
    const int rank = static_cast<int>(pow((i + 0.5) / candidates, skew) * (users - gap));
    user[i] = even ? static_cast<int>(i * users / candidates) : rank + (rank >= gap_start ? gap : 0);
  }
}

// Gives each tensor random numbers of its own.
class Inputs {
 public:
  Inputs(Plan& plan, Buffer<const uint64_t> seed) : plan_(plan), seed_(seed) {}

  template <typename T>
  void normal(Buffer<T> to, int64_t count, const Normal& law = {}) {
    plan_.launch(kernel("hone::draw_normal"), spread(count), to, detail::kElement<T>, count, seed_, tensors_++,
                 law.deviation, law.mean, law.outliers, law.row);
  }

  void users(Buffer<int> to, int candidates, int users, bool even) {
    plan_.launch(kernel("hone::draw_users"), spread(candidates), to, candidates, users, even, seed_, tensors_++);
  }

 private:
  Plan& plan_;
  Buffer<const uint64_t> seed_;
  int tensors_ = 0;
};

}  // namespace hone
