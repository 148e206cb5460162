// Left-looking Householder QR in one grid, for n from 33 to 8,192.
//
// A strip is 32 columns of a matrix. Its panel is the part from the diagonal down, and ends as 32 reflectors,
// I - V T V'. A team of threads, one block or a cluster, takes one strip through these phases (the headers are in
// strips/: strip.cuh runs phases 2 to 6, and team.cuh and tiles.cuh have the layout of the data):
//
//   phase          what the team does                                          strip is in     header
//   1. claim       draws the next strip from a counter                         a
//   2. load        reads it, scales its columns, and chooses a precision       registers       columns, scaling
//   3. reflect     applies each panel on its left, as soon as that is posted   registers       reflect, inbox,
//                                                                                              exchange, bulk_copy
//   4. factor      factors its own panel from the Gram matrix,                 shared memory   gram_panel, elimination
//                  in FP32 if its columns are near orthogonal,                                 quick_panel
//                  or a column at a time where FP64 is unsafe                                  plain_panel
//   5. post        leaves V and T for the strips on its right                  shared memory   mailbox
//   6. store       writes R and V with the columns' scale restored, and tau    h               columns
//
// So the matrix crosses the memory bus twice, only reflectors move in between, and panels overlap updates by
// themselves. Strips are claimed from left to right, so a team waits only for teams that are already running. Every sum
// has a fixed order, so the results do not depend on which team has which strip, or when.
#include <hone/plan.cuh>

#include "strips/strip.cuh"

HONE_KNOB(kMostSlots, 8, {2, 3, 4, 6, 8});          // tiles of 16 rows in a warp, before the team gains a block
HONE_KNOB(kSpareRegisters, 96, {64, 80, 96, 112});  // beside the strip; decides how many blocks share a multiprocessor
HONE_KNOB(kGroup, 160, {32, 64, 96, 128, 160, 320, 640});  // matrices in progress: fewer fit the cache, more wait less

// Within a group of matrices, all first strips come before all second strips.
__forceinline__ StripPlace place_of(int ticket, int batch, int n) {
  const int in_group = kGroup * ceil_div(n, kWidth), first = ticket / in_group * kGroup;
  const int matrices = min(kGroup, batch - first);
  return {first + ticket % in_group % matrices, n, ticket % in_group / matrices};
}

__global__ void clear_flags(int* flags, int count) {
  let_next_step_start();
  if (grid_thread() < count) flags[grid_thread()] = 0;
}

constexpr int resident_blocks(int slots) {
  const int by_registers = 65536 / (32 * kWarps * (16 * slots + kSpareRegisters));
  return by_registers > 1 ? by_registers : 1;
}

template <int kSlots, int kBlocks, bool kAligned>
__global__ __launch_bounds__(32 * kWarps, resident_blocks(kSlots)) void factor_strips(const float* a, float* h,
                                                                                      float* tau, uint32_t* packed,
                                                                                      int* counter, int batch, int n) {
  using Team = ::Team<kWarps, kSlots, kBlocks>;
  int& ticket = workspace<Team>().ticket;

  // 1. Claim.
  prepare_for_strip<Team>();
  wait_for_previous_step();
  if (Team::rank() == 0 && threadIdx.x == 0) ticket = atomicAdd(counter, 1);
  Team::sync();
  factor_strip<Team, kAligned>(a, h, tau, packed, counter + 1, place_of(uniform(Team::in_block(ticket, 0)), batch, n));
}

static_assert(shared_bytes(8, 4) <= 232448, "the largest team that sends its shares must fit a Hopper card");

HONE_PLAN(Plan& plan, const Qr& io) {
  const int strips = ceil_div(io.n, kWidth), tiles = 2 * strips;
  const int blocks = ceil_div(tiles, kWarps * kMostSlots), slots = ceil_div(tiles, kWarps * blocks);
  const int shared = shared_bytes(slots, blocks);
  const int most_blocks = plan.device.capability >= 90 ? 8 : 1;
  if (strips < 2 || blocks > most_blocks || shared > plan.device.shared_bytes) return plan.decline();

  const int64_t batch = io.batch, flags = 1 + batch * blocks * strips;
  const auto counter = plan.scratch<int>(flags);
  const int64_t packed_tiles = batch * strips * tiles_of_panel(kWarps, slots, blocks);
  const auto packed = plan.scratch<uint32_t>(packed_tiles * (sizeof(PackedTiles<1>) / 4));
  plan.launch(kernel("clear_flags"), {.grid = ceil_div(flags, 256), .block = 256}, counter, flags);
  plan.launch(
      kernel("factor_strips", slots, blocks, io.n % 4 == 0),
      {.grid = batch * strips * blocks, .block = 32 * kWarps, .shared = shared, .cluster = blocks, .dependent = true},
      io.a, io.h, io.tau, packed, counter, io.batch, io.n);
}
