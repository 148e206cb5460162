// Left-looking Householder QR at FP32's accuracy, with warpgroup products, for n = 512, 768 and 1,024 on Hopper.
//
// A strip is 64 columns of a matrix, in two halves of 32. A half's panel is its part from the diagonal down, and ends
// as 32 reflectors, I - V T V'. A pair of blocks takes one strip after another through these phases (the headers are in
// pairs/: strip.cuh runs the phases, and layout.cuh says where the data lie):
//
//   phase        what the pair does                                                  header
//   1. load      takes the strip to registers, and scales its columns                columns
//   2. reflect   applies each panel on its left, in products of 22 bits              reflect, products, weights
//   3. factor    factors the left half's panel from its Gram matrix in FP64,         gram, pivots, factor
//                or a column at a time where that is unsafe                          plain
//   4. pack      splits V and T into halves, for this strip and those on its right   factor, mailbox, copies
//      2 to 4 again: that panel is applied to the right half, which is then factored and packed
//   5. store     writes R with its columns' scale and norm restored, V and tau       columns
//
// Most stores, and the claim and first reads of the next strip, fall to the warps that phase 3 leaves idle. Strips are
// claimed from left to right, so a pair waits only for pairs that are running. Every sum has a fixed order, so the
// results do not depend on which pair has which strip, or when.
//
// The code that every strip runs nearly fills the instruction cache, so loops stay rolled wherever they can.
#include <hone/plan.cuh>

#include "pairs/strip.cuh"

__global__ void clear_flags(int* flags, int count) {
  let_next_step_start();
  if (grid_thread() < count) flags[grid_thread()] = 0;
}

template <int kSlots>
__global__ __launch_bounds__(kThreads, 1) void factor_in_pairs(const float* a, float* h, float* tau, uint32_t* packed,
                                                               int* counter, int batch) {
  factor_strips<Pair<kSlots>>({a, h, tau, reinterpret_cast<PackedTile*>(packed), counter, counter + 1, batch});
}

HONE_PLAN(Plan& plan, const Qr& io) {
  if (plan.device.capability != 90 || io.n % kSlotRows != 0 || io.n < 512 || io.n > 1024) return plan.decline();
  const int slots = io.n / kSlotRows;
  const int64_t strips = int64_t{io.batch} * (io.n / kStripWidth), flags = 1 + 2 * strips;
  const int64_t pairs = min(strips, static_cast<int64_t>(plan.device.multiprocessors / 2));
  const auto counter = plan.scratch<int>(flags);
  const auto packed = plan.scratch<uint32_t>(4 * strips * (parcel_bytes(slots) / 4));
  plan.launch(kernel("clear_flags"), {.grid = ceil_div(flags, 256), .block = 256}, counter, flags);
  plan.launch(kernel("factor_in_pairs", slots),
              {.grid = 2 * pairs, .block = kThreads, .shared = shared_bytes(slots), .cluster = 2, .dependent = true},
              io.a, io.h, io.tau, packed, counter, io.batch);
}
