// Takes one strip through phases 2 to 6 of strips.cu, and chooses the precision of its products.
#pragma once

#include <hone/plan.cuh>

#include "strips/columns.cuh"
#include "strips/gram_panel.cuh"
#include "strips/plain_panel.cuh"
#include "strips/quick_panel.cuh"
#include "strips/reflect.cuh"
#include "strips/scaling.cuh"

HONE_KNOB(kWarps, 8, {4, 8});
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
// that again and again, and their errors add as squares. For a margin, at least six panels are counted, and columns
// with their weight in few rows count twice: every reflector of a panel may meet those rows.
__forceinline__ Precision precision_needed(const ColumnSizes& sizes, float norm1, int n, int panels) {
  const float norm2 = fmaxf(sizes.norm2, 2 * sizes.peaked);
  if (norm2 == 0) return Precision::none;
  if (kStrict) return Precision::rounded;
  const float share = share_of_bound(norm2, norm1, n);  // if the column were lost altogether
  if (share < kTolerance / 1024.0f) return Precision::none;
  return share * 0x1p-9f * sqrtf(fmaxf(3, panels / 2.0f)) < kTolerance ? Precision::half : Precision::split;
}

// The two operands of V W are rounded in proportion to W. That is about as large as its column, unless reflectors hand
// the column on from row to row, as a companion matrix's do. Then it is up to sqrt(n) times larger, which is too much
// for 11 bits. These errors get half of the bound.
__forceinline__ float largest_weights(float unscale, float norm1, int n) {
  return 0.5f * kTolerance / (0x1p-10f * share_of_bound(unscale, norm1, n));
}

struct Workspace {
  union {
    ReflectMemory<kWarps> reflect;
    QuickMemory<kWarps> quick;
    GramMemory<kWarps, double> gram;
  };
  union {
    GramOffer<float> quick_offer;
    GramOffer<double> offer;
  };
  BulkCopier copiers[kWarps];  // in no union: the card may write a barrier back at any later time
  PanelResult result;
  ColumnReducer<kWarps> reducer;
  int ticket;
};

template <typename Team>
__forceinline__ void pack_panel(const Panel<Team>& panel, PackedTiles<Team::kSlots>& v, PackedTiles<2>& t) {
  int slot = panel.rows.first;
  if (panel.has_top()) {
    const int first = panel.first_row(slot);
    const auto without_r = [&](float x, int row, int column) {
      return first + row > column ? x : first + row == column;
    };
    v.pack(slot, panel.tile(slot), kPackedScale, without_r);
    ++slot;
  }
  for (; slot < panel.rows.end; ++slot) v.pack(slot, panel.tile(slot), kPackedScale);
  if (const int part = panel.tile_of_t(); part >= 0) t.pack(part, panel.result.t[part], kPackedScale);
}

// A block's dynamic shared memory has its warps' slots, then the workspace, then the exchange.
constexpr int shared_bytes(int slots, int blocks) {
  return kWarps * slots * sizeof(SharedTile) + sizeof(Workspace) + exchange_bytes(blocks);
}

template <typename Team>
__forceinline__ Workspace& workspace() {
  return *reinterpret_cast<Workspace*>(dynamic_shared<WarpSlots<Team::kSlots>>() + kWarps);
}

template <typename Team>
__forceinline__ Exchange<Team::kBlocks>& team_exchange() {
  return *reinterpret_cast<Exchange<Team::kBlocks>*>(&workspace<Team>() + 1);
}

// The team must meet between this and factor_strip().
template <typename Team>
__forceinline__ void prepare_for_strip() {
  team_exchange<Team>().init();
  if (threadIdx.x < kWarps) workspace<Team>().copiers[threadIdx.x].init();
}

template <typename Team, bool kAligned>
__forceinline__ void factor_strip(const float* a, float* h, float* tau, uint32_t* packed, int* flags,
                                  const StripPlace place) {
  constexpr int kSlots = Team::kSlots;
  WarpSlots<kSlots>& slots = dynamic_shared<WarpSlots<kSlots>>()[warp()];
  Workspace& memory = workspace<Team>();
  auto& exchange = team_exchange<Team>();
  const int n = place.n, strips = ceil_div(n, kWidth), own = place.index;
  Mailbox<Team> mailbox(reinterpret_cast<Piece*>(packed), flags, place.matrix, strips);

  // 2. Load. The first strip posts its 1-norm, which tells the others how large the matrix is at least.
  RegisterTile strip[kSlots];
  load_strip<Team, kAligned>(strip, a, place);
  ColumnSizes sizes = scale_columns<Team>(strip, memory.reducer, n);
  if (kStrict) fill_range(strip, sizes);
  const float norm1 = kStrict || own == 0 ? sizes.norm1 : fmaxf(sizes.norm1, mailbox.first_note());
  const auto precision = Precision{uniform(static_cast<int>(precision_needed(sizes, norm1, n, own)))};
  const Panel<Team> panel{slots.plain, 2 * own, mailbox.slots(own), memory.result};
  if (panel.rows.end < kSlots) mailbox.v(own).clear(kSlots - 1);

  bool quick = false;
  if (precision == Precision::none) {  // R = 0 and Q = I meet the bound, so phases 3 and 4 have nothing to do
    for (int slot = 0; slot < kSlots; ++slot) slots.packed.clear(slot);
    for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) mailbox.v(own).clear(slot);
    if (warp() < 2) mailbox.t(own).clear(warp());
    if (warp() == 0) memory.result.tau[lane()] = 0;
  } else {
    // 3. Reflect.
    Progress progress;
    if constexpr (kStrict) {
      constexpr bool kSmall = Team::kSeats * kSlots * kTileRows <= 256;  // the tier's bound is tightest there
      constexpr Precision kPrecision = kSmall ? Precision::fine : Precision::rounded;
      reflect<Team, kPrecision>(strip, progress, own, mailbox, slots.packed, memory.reflect, exchange, memory.copiers);
      restore_norms<Team>(strip, sizes, memory.reducer);
    } else {
      if (precision == Precision::half) {
        const float allowance = allowance_for(largest_weights(sizes.unscale, norm1, n));
        reflect<Team, Precision::half>(strip, progress, own, mailbox, slots.packed, memory.reflect, exchange,
                                       memory.copiers, allowance);
      }
      reflect<Team, Precision::split>(strip, progress, own, mailbox, slots.packed, memory.reflect, exchange,
                                      memory.copiers);
    }

    // 4. Factor. The last panel is square, and so is rarely fit for the quick way.
    const bool tries_quick = !kStrict && precision == Precision::half && own + 1 < strips;
    float gram[kGramProducts][4] = {};
    if (tries_quick) sum_quick_gram<Team>(gram, strip, panel.rows);
    spill_strip<Team>(strip, slots.plain, place);
    __syncthreads();  // the panel's memory takes the place of the weights
    quick = tries_quick && factor_quickly(panel, gram, memory.quick, memory.quick_offer, mailbox);
    if (!quick && !factor_by_gram(panel, memory.gram, memory.offer, kGrowthLimit)) {
      factor_plainly(panel, memory.reducer);
    }

    // 5. Post. A quick panel is packed already, and forms its V afterwards.
    if (!quick && own + 1 < strips) pack_panel(panel, mailbox.v(own), mailbox.t(own));
  }
  mailbox.post(own, norm1, quick);
  if (quick) finish_quickly(panel, memory.quick.gram.factors);

  // 6. Store.
  store_strip<Team, kAligned>(h, place, sizes.unscale, [&](int slot, int row) {
    return load<4>(&slots.plain[slot].at(row, RegisterTile::first_column()));
  });
  const int column = own * kWidth + lane();
  if (Team::seat() == 0 && column < n) tau[place.matrix * n + column] = memory.result.tau[lane()];
  if (Team::kBlocks > 1) Team::sync();  // a peer may still be reading
}
