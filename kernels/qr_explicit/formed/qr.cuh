// Householder QR with an explicit Q, for m from 33 to 8,192 and any n. Q and R are stored by columns.
//
// One grid makes both, in strips of 32 columns. A team of threads, one block or a cluster, takes one job:
//
//   phase        what the team does                                                   header
//   1. claim     draws the next job from a counter                                    order
//   for a strip of A:
//   2. factor    loads it, applies the panels on its left, and factors and posts its  strips/grid.cuh, phases 2 to 5
//                own. A strip right of the last pivot has none
//   3. seed      leaves its panel's thin Q, made in FP64                              seed
//   4. store     writes its columns of R                                              strips/by_columns.cuh
//   for a strip of Q:
//   5. form      applies the earlier panels to the seed, from the last to the first,  q_strip
//                and writes it
//
// Where a matrix has many columns right of the last pivot, and Q is wanted, the grid leaves those out:
//
//   6. multiply  two more kernels make them as Q'A                                    wide
//
// Every sum has a fixed order, so the results do not depend on which team has which job, or when.
#pragma once

#include "formed/order.cuh"
#include "formed/q_strip.cuh"
#include "formed/wide.cuh"

HONE_KNOB(kStripsForTeam, 4, {2, 3, 4, 6});         // teams grow while a matrix has one for each so many strips of A
HONE_KNOB(kLagPercent, 150, {100, 125, 150, 200});  // of a matrix's teams: how far strips of Q follow the chain

namespace formed {

// Blocks of a cluster have a multiprocessor each.
constexpr int blocks_together(int slots, int blocks) { return blocks == 1 ? resident_blocks(slots) : 1; }

// `flags` has the counter, and then a flag for each block's part of a panel, of a parked strip, and of a seed.
template <int kSlots, int kBlocks>
__global__ __launch_bounds__(32 * kWarps, blocks_together(kSlots, kBlocks)) void take_jobs(
    const float* a, float* qt, float* rt, uint32_t* packed, float* room, float* seeds, int* flags, int batch, int m,
    int n, int parked, int a_strips, int q_strips, int mixed, int teams) {
  using Team = ::Team<kWarps, kSlots, kBlocks>;
  const int k = min(m, n), panels = ceil_div(k, kWidth);
  const Job job = Order{batch, panels, parked, a_strips, q_strips, mixed, teams}.job(claim_ticket<Team>(flags));
  const int matrix = job.matrix, strip = job.visit.strip;

  const auto flags_after = [&](int jobs) { return flags + 1 + batch * kBlocks * jobs; };
  const auto seed = [&] { return Seed<Team>(seeds, flags_after(panels + parked), matrix * panels + strip); };
  const Mailbox<Team> mailbox(reinterpret_cast<Piece*>(packed), flags_after(0), matrix, panels, m);
  if (job.of_q) {
    form_strip<Team>(qt, mailbox, seed(), {matrix, m, k, strip});
  } else {
    const Parking<Team> parking(room, flags_after(panels), matrix * parked + min(panels - 1 - strip, parked));
    const auto leave_seed = [&](const Panel<Team>& panel, Posted posted) {
      if (q_strips > 0) seed().make(panel, posted);
    };
    const StripPlace place{matrix, m, n, strip, n % 4 == 0};
    visit_strip<Team, Kept::triangle>(a, rt, nullptr, mailbox, parking, place, job.visit, leave_seed);
  }
  if (kBlocks > 1) Team::sync();  // a peer may still be reading
}

struct TeamShape {
  int blocks, slots;

  TeamShape(int m, int most_slots)
      : blocks(ceil_div(tiles_for(m), kWarps * most_slots)), slots(ceil_div(tiles_for(m), kWarps * blocks)) {}

  int shared() const { return shared_bytes(slots, blocks); }
  int at_once(const Device& device) const { return device.multiprocessors * blocks_together(slots, blocks) / blocks; }
  bool fits(const Device& device) const {
    return blocks <= (device.capability >= 90 ? 8 : 1) && shared() <= device.shared_bytes;
  }
};

// The smallest team does the least work. A larger one shortens the chain of panels, which pays in a small batch.
inline TeamShape choose_team(const Device& device, int batch, int m, int a_strips) {
  for (int slots = 2; slots < kMostSlots; slots *= 2) {
    const TeamShape team(m, slots);
    const bool are_enough = team.at_once(device) / batch >= max(ceil_div(a_strips, kStripsForTeam), 2);
    if (are_enough && sends_shares(team.blocks) && team.fits(device)) return team;
  }
  return {m, kMostSlots};
}

inline Order choose_order(int batch, int panels, int a_strips, int q_strips, int teams) {
  const bool are_idle = teams >= kTeamsForParking;
  const int parked = are_idle && panels >= 3 * teams ? panels * kParkedPercent / 100 : 0;
  const int mixed = are_idle ? max(q_strips - teams * kLagPercent / 100, 0) : 0;
  return {batch, panels, parked, a_strips, q_strips, mixed, teams};
}

// Without kWithQ, `qt` is not used.
template <bool kWithQ>
bool plan_qr(Plan& plan, Buffer<const float> a, Buffer<float> qt, Buffer<float> rt, int batch, int m, int n) {
  const TeamShape smallest(m, kMostSlots);
  if (m <= kWidth || n < 1 || batch < 1 || !smallest.fits(plan.device)) return false;

  // Strips that all have a team from the start keep up with the chain, and so cost nothing.
  const int k = min(m, n), panels = ceil_div(k, kWidth), strips = ceil_div(n, kWidth);
  const bool multiplies =
      kWithQ && can_multiply_wide(plan, m, n) && int64_t{batch} * (strips - panels) > smallest.at_once(plan.device) / 2;
  const int a_strips = multiplies ? panels : strips;
  const TeamShape team = choose_team(plan.device, batch, m, a_strips);
  const Order order = choose_order(batch, panels, a_strips, kWithQ ? panels : 0, team.at_once(plan.device) / batch);

  // Words of scratch for one matrix. Small ones need far more than their own size, and so a batch may go in parts.
  constexpr int64_t kOfTile = sizeof(PackedTiles<1>) / 4, kSpareWords = 15 << 20;
  const int64_t of_panels = panels * tiles_of_panel(kWarps, team.slots, team.blocks) * kOfTile;
  const int64_t of_parking = int64_t{order.parked} * team.blocks * words_of_parking(kWarps, team.slots);
  const int64_t of_seeds = int64_t{order.q_strips} * team.blocks * words_of_seed(team.slots);
  const int64_t of_flags = (panels + order.parked + order.q_strips) * team.blocks;
  const int64_t fitting = (3 * int64_t{batch} * m * n + kSpareWords) / (of_panels + of_parking + of_seeds + of_flags);
  const int64_t most = ceil_div(batch, ceil_div(batch, max(fitting, int64_t{1})));
  const auto packed = plan.scratch<uint32_t>(most * of_panels);
  const auto room = plan.scratch<float>(most * of_parking), seeds = plan.scratch<float>(most * of_seeds);
  const auto flags = plan.scratch<int>(1 + most * of_flags);

  for (int64_t first = 0; first < batch; first += most) {
    const int64_t part = min(most, batch - first), flag_count = 1 + part * of_flags;
    const auto own_a = a + first * m * n;
    const auto own_rt = rt + first * n * k, own_qt = kWithQ ? qt + first * k * m : own_rt;
    plan.launch(kernel("clear_flags"), {.grid = ceil_div(flag_count, 256), .block = 256}, flags, flag_count);
    plan.launch(kernel("formed::take_jobs", team.slots, team.blocks),
                {.grid = part * order.jobs() * team.blocks,
                 .block = 32 * kWarps,
                 .shared = team.shared(),
                 .cluster = team.blocks,
                 .dependent = true},
                own_a, own_qt, own_rt, packed, room, seeds, flags, part, m, n, order.parked, a_strips, order.q_strips,
                order.mixed, order.teams);
    if (multiplies) plan_wide(plan, own_a, own_qt, own_rt, seeds, part, m, n);
  }
  return true;
}

}  // namespace formed
