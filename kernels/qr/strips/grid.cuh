// Left-looking Householder QR in one grid, for n from 33 to 8,192.
//
// A strip is 32 columns of a matrix. Its panel is the part from the diagonal down, and ends as 32 reflectors,
// I - V T V'. A team of threads, one block or a cluster, takes one strip through these phases (strip.cuh runs
// phases 2 to 6, and team.cuh and tiles.cuh have the layout of the data):
//
//   phase        what the team does                                         strip is in     header
//   1. claim     draws the next visit to a strip from a counter             a               schedule
//   2. load      reads it, scales its columns, and chooses a precision      registers       columns, scaling, tier
//   3. reflect   applies each panel on its left, as soon as that is posted  registers       weights, exchange,
//                in the strict tier,                                                        reflect_strictly, bulk_copy
//                or in the board tier                                                       reflect, inbox
//   4. factor    factors its own panel from the Gram matrix,                shared memory   gram_panel, elimination
//                in FP32 if its columns are near orthogonal (board tier),                   quick_panel
//                or a column at a time where FP64 is unsafe                                 plain_panel
//   5. post      leaves V and T for the strips on its right,                shared memory   mailbox
//                or where that is safe their equal, before V is formed                      early_panel
//   6. store     writes R and V with the columns' scale restored, and tau   h               columns
//
// So the matrix crosses the memory bus twice, only reflectors move in between, and panels overlap updates by
// themselves. Where teams would else be idle, the last strips get two visits: the first parks the strip in phase 3, and
// the second resumes it. Visits are claimed in order, so a team waits only for teams that are already running. Every
// sum has a fixed order, so the results do not depend on which team has which strip, or when.
//
// The phases take m x n matrices. Here they keep a `compact` result, and in formed/ a `triangle` (see team.cuh).
#pragma once

#include <hone/plan.cuh>

#include "clear_flags.cuh"
#include "strips/strip.cuh"

HONE_KNOB(kSpareRegisters, 96, {64, 80, 96, 112});  // beside the strip; decides how many blocks share a multiprocessor
HONE_KNOB(kGroup, 160, {32, 64, 96, 128, 160, 320, 640});  // matrices in progress: fewer fit the cache, more wait less
HONE_KNOB(kParkedPercent, 35, {0, 20, 28, 35, 42, 50});    // of the strips, where the batch leaves teams waiting

// With fewer teams for each matrix, all have work from the start.
constexpr int kTeamsForParking = 6;

struct Turn {
  int matrix, step;
};

// Within a group of matrices, all first steps come before all second steps.
__forceinline__ Turn turn_of(int ticket, int batch, int steps, int group = kGroup) {
  const int in_group = group * steps, first = ticket / in_group * group;
  const int matrices = min(group, batch - first);
  return {first + ticket % in_group % matrices, ticket % in_group / matrices};
}

constexpr int resident_blocks(int slots) {
  const int by_registers = 65536 / (32 * kWarps * (16 * slots + kSpareRegisters));
  return by_registers > 1 ? by_registers : 1;
}

// 1. Claim: readies the team for a visit, and draws its ticket.
template <typename Team>
__forceinline__ int claim_ticket(int* counter) {
  int& ticket = workspace<Team>().ticket;
  wait_for_previous_step();
  const bool draws = Team::rank() == 0 && threadIdx.x == 0;
  const int drawn = draws ? atomicAdd(counter, 1) : 0;
  prepare_for_strip<Team>();
  if (draws) ticket = drawn;
  Team::sync();
  return uniform(Team::in_block(ticket, 0));
}

// `flags` has the counter, a flag for each block's part of a panel, and one for each of a parked strip.
template <int kSlots, int kBlocks, bool kAligned>
__global__ __launch_bounds__(32 * kWarps, resident_blocks(kSlots)) void factor_strips(const float* a, float* h,
                                                                                      float* tau, uint32_t* packed,
                                                                                      float* room, int* flags,
                                                                                      int batch, int n, int parked) {
  using Team = ::Team<kWarps, kSlots, kBlocks>;
  const int ticket = claim_ticket<Team>(flags), strips = ceil_div(n, kWidth);
  const Turn turn = turn_of(ticket, batch, strips + parked);
  const Visit visit = visit_of(turn.step, strips, parked);

  const Mailbox<Team> mailbox(reinterpret_cast<Piece*>(packed), flags + 1, turn.matrix, strips, n);
  const Parking<Team> parking(room, flags + 1 + int64_t{batch} * kBlocks * strips,
                              turn.matrix * parked + min(strips - 1 - visit.strip, parked));
  const StripPlace place{turn.matrix, n, n, visit.strip, kAligned};
  visit_strip<Team, Kept::compact>(a, h, tau, mailbox, parking, place, visit, [](const Panel<Team>&, Posted) {});
  if (kBlocks > 1) Team::sync();  // a peer may still be reading
}

static_assert(shared_bytes(8, 4) <= 232448, "the largest team that sends its shares must fit a Hopper card");

inline void plan_strips(Plan& plan, Buffer<const float> a, Buffer<float> h, Buffer<float> tau, int matrices, int n) {
  const int strips = ceil_div(n, kWidth), tiles = 2 * strips;
  const int blocks = ceil_div(tiles, kWarps * kMostSlots), slots = ceil_div(tiles, kWarps * blocks);
  const int shared = shared_bytes(slots, blocks);
  const int most_blocks = plan.device.capability >= 90 ? 8 : 1;
  if (strips < 2 || blocks > most_blocks || shared > plan.device.shared_bytes) return plan.decline();

  // Parking pays where a matrix has several teams at a time, but far fewer than strips.
  const int teams = plan.device.multiprocessors * resident_blocks(slots) / blocks / matrices;
  const bool parks = kStrict && teams >= kTeamsForParking && strips >= 3 * teams;
  const int parked = parks ? strips * kParkedPercent / 100 : 0;

  const int64_t batch = matrices, visiting_blocks = batch * (strips + parked) * blocks;
  const auto flags = plan.scratch<int>(1 + visiting_blocks);
  const int64_t packed_tiles = batch * strips * tiles_of_panel(kWarps, slots, blocks);
  const auto packed = plan.scratch<uint32_t>(packed_tiles * (sizeof(PackedTiles<1>) / 4));
  const auto room = plan.scratch<float>(batch * parked * blocks * words_of_parking(kWarps, slots));
  plan.launch(kernel("clear_flags"), {.grid = ceil_div(1 + visiting_blocks, 256), .block = 256}, flags,
              1 + visiting_blocks);
  plan.launch(kernel("factor_strips", slots, blocks, n % 4 == 0),
              {.grid = visiting_blocks, .block = 32 * kWarps, .shared = shared, .cluster = blocks, .dependent = true},
              a, h, tau, packed, room, flags, matrices, n, parked);
}
