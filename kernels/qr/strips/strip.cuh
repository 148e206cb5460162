// Takes one strip through phases 2 to 6 of the kernel, and chooses the precision of its products.
#pragma once

#include <hone/plan.cuh>
#include <type_traits>

#include "strips/by_columns.cuh"
#include "strips/gram_panel.cuh"
#include "strips/plain_panel.cuh"
#include "strips/quick_panel.cuh"
#include "strips/reflect.cuh"
#include "strips/reflect_strictly.cuh"
#include "strips/schedule.cuh"

HONE_KNOB(kWarps, 8, {4, 8});
HONE_KNOB(kMostSlots, 8, {2, 3, 4, 6, 8});  // tiles of 16 rows in a warp, before the team gains a block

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
  if (kStrict) return __all_sync(kFullWarp, sizes.squares == 0) ? Precision::none : Precision::split;
  const float norm2 = fmaxf(sizes.norm2, 2 * sizes.peaked);
  if (norm2 == 0) return Precision::none;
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

constexpr int kCopiers = kWarps * (kStrict ? kMostSlots : 1);

struct Workspace {
  union {
    ReflectMemory<kWarps> reflect;
    GramMemory<kWarps, float> quick;
    GramMemory<kWarps, double> gram;
  };
  union {
    GramOffer<float> quick_offer;
    GramOffer<double> offer;
  };
  BulkCopier copiers[kCopiers];  // in no union: the card may write a barrier back at any later time
  PanelResult result;
  ScalesOfY y;
  ColumnReducer<kWarps> reducer;
  int ticket;
};

template <typename Team>
__forceinline__ void pack_panel(const Panel<Team>& panel, PackedTiles<Team::kSlots>& v, PackedTiles<2>& t) {
  const auto scaled = [](float x, int, int) { return x * kPackedScale; };
  int slot = panel.rows.first;
  if (panel.has_top()) {
    const int row = panel.first_row(slot) + packed_row();
    v.pack(slot, panel.tile(slot), [&](float x, int half, int i) {
      const int column = packed_column(half, i);
      return (row > column ? x : row == column) * kPackedScale;
    });
    ++slot;
  }
  for (; slot < panel.rows.end; ++slot) v.pack(slot, panel.tile(slot), scaled);
  if (const int part = panel.tile_of_t(); part >= 0) t.pack(part, panel.result.t[part], scaled);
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

// The team must meet between this and visit_strip().
template <typename Team>
__forceinline__ void prepare_for_strip() {
  constexpr int kOwn = kCopiers / kWarps;
  const int own_warp = uniform(warp());
  if (lane() != 0) return;
  team_exchange<Team>().init(own_warp);
  BulkCopier::init<kOwn>(workspace<Team>().copiers + own_warp * kOwn);
}

// What a team's shared memory holds once it has posted a panel for a `triangle`.
enum class Posted {
  blank,  // nothing: the panel's reflectors are the identity
  early,  // the panel as it was, and its Factors
  late,   // R over V, and T
};

// Phases 4 to 6 in FP64, or else plainly. The panel is posted as soon as the next strip can use it, and an early one is
// far within kGrowthLimit. make_writer() is called once the team has met.
template <Kept kKept, typename Team, typename MakeWriter, typename AfterPost>
__forceinline__ void factor_and_post(const Panel<Team>& panel, Mailbox<Team>& mailbox, float note, bool is_last,
                                     MakeWriter make_writer, AfterPost after_post) {
  Workspace& memory = workspace<Team>();
  Factors<double>& f = memory.gram.factors;
  const int own = panel.top_tile / 2;
  HONE_PHASE("gram");
  sum_gram(panel, memory.gram, memory.offer);
  HONE_PHASE("eliminate");
  bool early = false;
  if constexpr (kStrict) {
    early = factor_early<kKept>(panel, f, memory.offer, memory.y, mailbox);
  } else {
    gather_offers(panel, f, memory.offer, [](double) {});
    factor_squares(f, [](int) {});
  }
  HONE_PHASE("post");
  if (early) mailbox.post(own, note, false);

  // Tiles of V go out as they are formed, unless the next strip is still waiting.
  const auto writer = make_writer();
  if (kKept == Kept::triangle && early) {  // nothing needs V
    HONE_PHASE("seed");
    after_post(panel, Posted::early);
    HONE_PHASE("store");
    if (panel.has_top()) write_top(panel, panel.rows.first, f);
    __syncwarp();
    return writer.write({0, panel.rows.end});
  }
  const bool late = !early && !is_last;
  const auto finished = [&](int slot) {
    if (early) writer.write(slot);
  };
  if (!finish_by_gram<kKept>(panel, f, kGrowthLimit, late, finished)) {
    factor_plainly<kKept == Kept::compact>(panel, memory.reducer);
    if constexpr (kKept == Kept::triangle) fit_t(panel, memory.gram, memory.offer);
  }
  if (late) {
    pack_panel(panel, mailbox.v(own), mailbox.t(own));
    mailbox.post(own, note, false);
    HONE_PHASE("seed");
    after_post(panel, Posted::late);
  }
  HONE_PHASE("store");
  writer.write({0, early ? panel.rows.first : panel.rows.end});
}

// `h` is the output. Only a `triangle` takes matrices that are wider than tall. It has no `tau`, but the whole team
// calls after_post(panel, what is Posted), where the caller may take what else it needs of the panel.
template <typename Team, Kept kKept, typename AfterPost>
__forceinline__ void visit_strip(const float* a, float* h, float* tau, Mailbox<Team> mailbox, Parking<Team> parking,
                                 const StripPlace place, const Visit visit, AfterPost after_post) {
  constexpr int kSlots = Team::kSlots;
  WarpSlots<kSlots>& slots = dynamic_shared<WarpSlots<kSlots>>()[warp()];
  Workspace& memory = workspace<Team>();
  auto& exchange = team_exchange<Team>();
  constexpr bool kCompact = kKept == Kept::compact;
  static_assert(kStrict || kCompact, "the board tier's bounds are for a compact output");
  const int m = place.m, n = place.n, own = place.index;
  const bool is_last = kCompact && (own + 1) * kWidth >= n;  // and so nothing needs its panel
  const StripPlace target = kCompact ? place : place.in_triangle();

  // 2. Load. The first strip posts its 1-norm, which tells the others how large the matrix is at least.
  HONE_PHASE("load");
  RegisterTile strip[kSlots];
  ColumnSizes sizes;
  if (kStrict && visit.resumes()) {
    sizes = parking.resume(strip);
  } else {
    place.aligned ? load_strip<Team, true>(strip, a, place) : load_strip<Team, false>(strip, a, place);
    sizes = scale_columns<Team>(strip, memory.reducer, m);
    if (kStrict) fill_range(strip, sizes);
  }
  const float norm1 = kStrict ? 0 : own == 0 ? sizes.norm1 : fmaxf(sizes.norm1, mailbox.first_note());
  const auto precision = Precision{uniform(static_cast<int>(precision_needed(sizes, norm1, m, own)))};

  // 3. Reflect.
  const int end = precision == Precision::none ? 0 : visit.end;
  if constexpr (kStrict) {
    reflect_strictly<Team, !kCompact>(strip, visit.first, end, mailbox, memory.reflect, exchange, memory.copiers,
                                      [](Products&, const TileRing<Team>&) {});
    if (visit.parks) return parking.park(strip, sizes);
  } else {
    Progress progress;
    if (precision == Precision::half) {
      const float allowance = allowance_for(largest_weights(sizes.unscale, norm1, m));
      reflect<Team, Precision::half>(strip, progress, end, mailbox, slots.packed, memory.reflect, exchange,
                                     memory.copiers, allowance);
    }
    reflect<Team, Precision::split>(strip, progress, end, mailbox, slots.packed, memory.reflect, exchange,
                                    memory.copiers);
  }

  HONE_PHASE("spill");
  if (!kCompact && own >= place.panels()) {  // right of the last pivot
    const float gain = gain_to_restore(sizes.squares, memory.reducer.reduce<Team>(0, {own_squares(strip), 0}).x);
    return ColumnWriter<Team>(h, place, gain, sizes.unscale).write(strip);
  }

  // 4 to 6. Factor, post and store.
  const Panel<Team> panel{slots.plain, 2 * own, mailbox.slots(own), memory.result, m - 1 - own * kWidth};
  if (panel.rows.end < kSlots) mailbox.v(own).clear(kSlots - 1);
  using Writer = std::conditional_t<kCompact, StripWriter<Team>, TriangleWriter<Team>>;
  if (precision == Precision::none) {  // R = 0 and Q = I meet the bound
    for (int slot = 0; slot < kSlots; ++slot) slots.packed.clear(slot);
    for (int slot = panel.rows.first; slot < panel.rows.end; ++slot) mailbox.v(own).clear(slot);
    if (warp() < 2) mailbox.t(own).clear(warp());
    if (warp() == 0) memory.result.tau[lane()] = 0;
    mailbox.post(own, norm1, false);
    after_post(panel, Posted::blank);
    Writer(h, target, slots.plain, 0, 1).write({0, panel.rows.end});
  } else {
    const bool tries_quick = !kStrict && precision == Precision::half && !is_last;  // a square panel is rarely fit
    GramProducts<float> gram;
    if (tries_quick) sum_quick_gram<Team>(gram, strip, panel.rows);
    if (kStrict) memory.reducer.put(0, {own_squares(strip), 0});  // to give each column of R the norm of A's
    spill_strip<Team>(strip, slots.plain, place);
    __syncthreads();  // the panel's memory takes the place of the weights
    if (kStrict) memory.reducer.offer<Team>(0);
    const auto make_writer = [&] {
      const float gain = kStrict ? gain_to_restore(sizes.squares, memory.reducer.get<Team>(0).x) : 0;
      return Writer(h, target, slots.plain, gain, sizes.unscale);
    };
    if (tries_quick && factor_quickly(panel, gram, memory.quick, memory.quick_offer, memory.y, mailbox)) {
      mailbox.post(own, norm1, true);
      finish_quickly(panel, memory.quick.factors);
      make_writer().write({0, panel.rows.end});
    } else {
      factor_and_post<kKept>(panel, mailbox, norm1, is_last, make_writer, after_post);
    }
  }
  const int column = own * kWidth + lane();
  if (kCompact && Team::seat() == 0 && column < n)
    tau[place.matrix * n + column] = kStrict && column == m - 1 ? 0 : memory.result.tau[lane()];
}
