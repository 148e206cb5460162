// Left-looking Householder QR in one grid, for n from 33 to 8,192.
//
// A strip is 32 columns of a matrix. Its panel is the part from the diagonal down, and ends as 32 reflectors,
// I - V T V'. A team of threads, one block or a cluster, takes one strip through these phases (the headers are in
// strips/, and team.cuh and tiles.cuh have the layout of the data):
//
//   phase          what the team does                                          strip is in     header
//   1. claim       draws the next strip from a counter                         a
//   2. load        reads it, scales its columns, and chooses a precision       registers       columns, scaling
//   3. reflect     applies each panel on its left, as soon as that is posted   registers       reflect, inbox
//   4. factor      factors its own panel from the Gram matrix,                 shared memory   gram_panel, elimination
//                  or a column at a time where that is unsafe                                  plain_panel
//   5. post        leaves V and T for the strips on its right                  shared memory   mailbox
//   6. store       writes R and V with the columns' scale restored, and tau    h               columns
//
// So the matrix crosses the memory bus twice, only reflectors move in between, and panels overlap updates by
// themselves. Strips are claimed from left to right, so a team waits only for teams that are already running. Every sum
// has a fixed order, so the results do not depend on which team has which strip, or when.
#include <hone/plan.cuh>

#include "strips/columns.cuh"
#include "strips/gram_panel.cuh"
#include "strips/plain_panel.cuh"
#include "strips/reflect.cuh"
#include "strips/scaling.cuh"

HONE_KNOB(kWarps, 8, {4, 8});
HONE_KNOB(kMostSlots, 8, {2, 3, 4, 6, 8});          // tiles of 16 rows in a warp, before the team gains a block
HONE_KNOB(kSpareRegisters, 96, {64, 80, 96, 112});  // beside the strip; decides how many blocks share a multiprocessor
HONE_KNOB(kGroup, 160, {32, 64, 96, 128, 160, 320, 640});  // matrices in progress: fewer fit the cache, more wait less
HONE_KNOB(kTolerance, 20, {0, 20});  // the board tier's bound in units of n eps |A|, or 0 for the strict tier

constexpr bool kStrict = kTolerance == 0;

// The Gram matrix's rounding, times the square of this, stays far under the tier's bound.
constexpr float kGrowthLimit = kStrict ? 1e4f : 1e5f;

// An error of this 2-norm in a column may spread over all n rows, while the bound is on the 1-norm of the whole matrix.
// The result is in units of n eps |A|, and `norm1` is a lower bound on |A|.
__forceinline__ float share_of_bound(float error, float norm1, int n) {
  return error / norm1 * rsqrtf(n) / FLT_EPSILON;
}

// Four operands are each rounded to 11 bits in the worst direction. Panels that all meet the same rows of a column do
// that again and again, and their errors add as squares.
__forceinline__ Precision precision_needed(float norm2, float norm1, int n, int panels) {
  if (norm2 == 0) return Precision::none;
  if (kStrict) return Precision::rounded;
  const float share = share_of_bound(norm2, norm1, n);  // if the column were lost altogether
  if (share < kTolerance / 1024.0f) return Precision::none;
  return share * 0x1p-9f * sqrtf(fmaxf(1, panels / 2.0f)) < kTolerance ? Precision::half : Precision::split;
}

// The two operands of V W are rounded in proportion to W. That is about as large as its column, unless reflectors hand
// the column on from row to row, as a companion matrix's do. Then it is up to sqrt(n) times larger, which is too much
// for 11 bits.
__forceinline__ float largest_weights(float unscale, float norm1, int n) {
  return kTolerance / (0x1p-10f * share_of_bound(unscale, norm1, n));
}

struct Workspace {
  union {
    ReflectMemory<kWarps> reflect;
    GramMemory<kWarps> gram;
  };
  GramOffer offer;
  PanelResult result;
  ColumnReducer<kWarps> reducer;
  int ticket;
};

// Within a group of matrices, all first strips come before all second strips.
__forceinline__ StripPlace place_of(int ticket, int batch, int n) {
  const int in_group = kGroup * ceil_div(n, kWidth), first = ticket / in_group * kGroup;
  const int matrices = min(kGroup, batch - first);
  return {first + ticket % in_group % matrices, n, ticket % in_group / matrices};
}

template <typename Team>
__forceinline__ void pack_panel(const Panel<Team>& panel, PackedTile* v, PackedTile* t) {
  for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) {
    const int first = panel.first_row(slot);
    const auto without_r = [&](float x, int row, int column) {
      return first + row > column ? x : first + row == column;
    };
    if (first < kWidth) {
      v[slot * Team::kSeats].pack(panel.tile(slot), kPackedScale, without_r);
    } else {
      v[slot * Team::kSeats].pack(panel.tile(slot), kPackedScale);
    }
  }
  if (const int part = panel.tile_of_t(); part >= 0) t[part].pack(panel.result.t[part], kPackedScale);
}

__global__ void clear_flags(int* flags, int count) {
  let_next_step_start();
  if (grid_thread() < count) flags[grid_thread()] = 0;
}

constexpr int shared_bytes(int slots, int blocks) {
  return kWarps * slots * sizeof(Slot) + sizeof(Workspace) + (blocks > 1 ? sizeof(ClusterMemory) : 0);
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
  Slot(&slots)[kSlots] = dynamic_shared<Slot[kSlots]>()[warp()];
  Workspace& memory = *reinterpret_cast<Workspace*>(dynamic_shared<Slot[kSlots]>() + kWarps);
  ClusterMemory& cluster = *reinterpret_cast<ClusterMemory*>(&memory + 1);

  // 1. Claim.
  wait_for_previous_step();
  if (Team::rank() == 0 && threadIdx.x == 0) memory.ticket = atomicAdd(counter, 1);
  Team::sync();
  const StripPlace place = place_of(uniform(Team::in_block(memory.ticket, 0)), batch, n);
  const int strips = ceil_div(n, kWidth), own = place.index;
  Mailbox<Team> mailbox(reinterpret_cast<PackedTile*>(packed), counter + 1, place.matrix, strips);

  // 2. Load. The first strip posts its 1-norm, which tells the others how large the matrix is at least.
  RegisterTile strip[kSlots];
  load_strip<Team, kAligned>(strip, a, place);
  ColumnSizes sizes = scale_columns<Team>(strip, memory.reducer);
  if (kStrict) fill_range(strip, sizes);
  const float norm1 = kStrict || own == 0 ? sizes.norm1 : fmaxf(sizes.norm1, mailbox.first_note());
  const auto precision = Precision{uniform(static_cast<int>(precision_needed(sizes.norm2, norm1, n, own)))};
  const Panel<Team> panel{slots, 2 * own, mailbox.slots(own), memory.result};

  if (precision == Precision::none) {  // R = 0 and Q = I meet the bound, so phases 3 and 4 have nothing to do
    for (Slot& slot : slots) slot.packed.clear();
    for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) mailbox.v(own)[slot * Team::kSeats].clear();
    if (warp() < 2) mailbox.t(own)[warp()].clear();
    if (warp() == 0) memory.result.tau[lane()] = 0;
  } else {
    // 3. Reflect.
    if constexpr (kStrict) {
      constexpr bool kSmall = Team::kSeats * kSlots * kTileRows <= 256;  // the tier's bound is tightest there
      reflect<Team, kSmall ? Precision::fine : Precision::rounded>(strip, 0, own, mailbox, slots, memory.reflect,
                                                                   cluster);
      restore_norms<Team>(strip, sizes, memory.reducer);
    } else {
      int applied = 0;
      if (precision == Precision::half) {
        allow_weights(memory.reflect, largest_weights(sizes.unscale, norm1, n));
        applied = reflect<Team, Precision::half>(strip, 0, own, mailbox, slots, memory.reflect, cluster);
      }
      reflect<Team, Precision::split>(strip, applied, own, mailbox, slots, memory.reflect, cluster);
    }

    // 4. Factor.
    spill_strip<Team>(strip, slots, place);
    __syncthreads();  // the panel's memory takes the place of the weights
    if (!factor_by_gram(panel, memory.gram, memory.offer, kGrowthLimit)) {
      factor_plainly(panel, memory.reducer);
    }

    // 5. Post.
    if (own + 1 < strips) pack_panel(panel, mailbox.v(own), mailbox.t(own));
  }
  mailbox.post(own, norm1);

  // 6. Store.
  store_strip<Team, kAligned>(h, place, sizes.unscale, [&](int slot, int row) {
    return load<4>(&slots[slot].plain.at(row, RegisterTile::first_column()));
  });
  const int column = own * kWidth + lane();
  if (Team::seat() == 0 && column < n) tau[place.matrix * n + column] = memory.result.tau[lane()];
  if (kBlocks > 1) Team::sync();  // a peer may still be reading
}

HONE_PLAN(Plan& plan, const Qr& io) {
  const int strips = ceil_div(io.n, kWidth), tiles = 2 * strips;
  const int blocks = ceil_div(tiles, kWarps * kMostSlots), slots = ceil_div(tiles, kWarps * blocks);
  const int shared = shared_bytes(slots, blocks);
  const int most_blocks = plan.device.capability >= 90 ? 8 : 1;
  if (strips < 2 || blocks > most_blocks || shared > plan.device.shared_bytes) return plan.decline();

  const int64_t batch = io.batch, flags = 1 + batch * blocks * strips;
  const auto counter = plan.scratch<int>(flags);
  const auto packed = plan.scratch<uint32_t>(batch * tiles_before(strips, tiles, blocks) * (sizeof(PackedTile) / 4));
  plan.launch(kernel("clear_flags"), {.grid = ceil_div(flags, 256), .block = 256}, counter, flags);
  plan.launch(
      kernel("factor_strips", slots, blocks, io.n % 4 == 0),
      {.grid = batch * strips * blocks, .block = 32 * kWarps, .shared = shared, .cluster = blocks, .dependent = true},
      io.a, io.h, io.tau, packed, counter, io.batch, io.n);
}
