// Householder QR of a 176 x 176 matrix in the registers of a cluster of two thread blocks.
//
// A strip is 16 columns, and three workers (warps) hold its blocks of rows in turn. They apply the panels on its left
// as those are posted. What remains from the diagonal down is the strip's own panel P, with top square B. With R the
// Cholesky factor of P'P in Householder's signs, the panel's reflectors do this to a strip C:
//
//   X = inverse(R)' P'C,   W = inverse(B - R) (X - top of C),   top of C = X,   rest of C += (rest of P) W.
//
// That needs neither V nor T. So P is posted before it is factored, P'C is summed meanwhile, and V is made afterwards.
// The two inverses come from the block's solver, a warp with a scheduler to itself. It also measures them, and a matrix
// where one is large is done again by plain Householder.
#include <hone/opaque.cuh>
#include <hone/plan.cuh>
#include <hone/sync.cuh>

#include "announce.cuh"
#include "cluster/blocks.cuh"
#include "cluster/plain.cuh"
#include "cluster/solver.cuh"

HONE_KNOB(kUnroll, 2, {1, 2, 4});     // of the elimination's steps
HONE_KNOB(kUpdateGroup, 2, {1, 2});   // slots that are updated between branches
HONE_KNOB(kEarly, 3, {2, 3, 6, 11});  // strips that are read before the others
HONE_KNOB(kUrgent, 2, {1, 2, 3});     // strips after a panel that take it at once, while the others give way

constexpr int kTiles = 11, kN = kTiles * kWidth;
constexpr int kSeats = 3, kSlots = (kTiles + kSeats - 1) / kSeats;  // workers of a strip, and blocks of a worker
constexpr int kStrips = 6;        // of the first thread block. The second has the other five
constexpr int kWarps = 20;        // every fourth shares the solver's scheduler
constexpr int kPostedTiles = 26;  // the most that a seat has, over all panels

constexpr int kScaleExponent = 6;    // of a column's largest entry
constexpr float kLift = 256;         // the inverses are packed times this, and what they multiply over this
constexpr float kMostGrowth = 40;    // of the squares of an inverse's column, with P's columns at unit length
constexpr float kLeastSquares = 16;  // of a column of P: a smaller one would leave the range of FP16

// A Block on its way to the same lanes of another warp.
struct SharedBlock {
  Vector<float, 4> at[2][32];

  __forceinline__ void put(Places places, const Block& from) {
#pragma unroll
    for (int h = 0; h < 2; ++h) at[h][places.across] = {from.at[h][0], from.at[h][1], from.at[h][2], from.at[h][3]};
  }

  __forceinline__ Block get(Places places) const {
    const Vector<float, 4> x = at[0][places.across], y = at[1][places.across];
    return {{{x[0], x[1], x[2], x[3]}, {y[0], y[1], y[2], y[3]}}};
  }
};

// What a strip's workers and the solver pass to each other.
struct Desk {
  SharedBlock products[2][kSeats], top[2];        // panels alternate
  float b[kWidth][20], gram[kSeats][kWidth][20];  // by column
  float largest[kSeats][kWidth], unscale[kWidth];
  Factors factors;
};

struct Memory {
  Barrier barriers[kTiles + 2][4];
  int failed;
  union {
    struct {
      PackedBlock p[kSeats * kPostedTiles];
      PackedBlock inverses[kTiles + 1][2];  // of B - R, and of R
      PackedBlock zero;
      Desk desks[kStrips + 1];  // the spare desk and inverses are for the solver's rehearsal
    };
    float columns[kN][kN + 1];
  };

  __forceinline__ Barrier& posted(int panel, int seat) { return barriers[panel][seat]; }  // that seat's rows of P
  __forceinline__ Barrier& solved(int panel) { return barriers[panel][kSeats]; }          // the inverses
  __forceinline__ Barrier& recorded(int desk) { return barriers[kTiles + desk / 4][desk % 4]; }  // the Factors
};

__forceinline__ int first_strip(int rank) { return rank * kStrips; }
__forceinline__ int tiles_of_seat(int seat, int panel) {
  return (kTiles + kSeats - 1 - seat) / kSeats - (panel + kSeats - 1 - seat) / kSeats;
}

__forceinline__ void meet_workers(int desk) { barrier_sync(1 + desk, 32 * kSeats); }
__forceinline__ void call_solver(int desk) { barrier_arrive(1 + kStrips + desk, 32 * kSeats + 32); }
__forceinline__ void await_workers(int desk) { barrier_sync(1 + kStrips + desk, 32 * kSeats + 32); }

// Announces what this warp wrote. The first thread block also sends it to the second, whose barrier expects it.
__forceinline__ void post(PackedBlock* blocks, int count, Barrier& barrier, int rank) {
  announce(barrier);
  if (rank > 0) return;
  show_to_async_units();
  __syncwarp();
  if (lane() == 0) send_bulk(blocks, count * sizeof(PackedBlock), barrier, 1);
  __syncwarp();
}

// Visits the `live` slots in whole groups. So it may visit finished ones too.
template <int kGroup = 1, typename Visit>
__forceinline__ void for_slots(int live, Visit visit) {
#pragma unroll
  for (int slot = 0; slot < kSlots; ++slot) {
    if (slot % kGroup == 0 && slot >= live) break;
    visit(slot);
  }
}

// `corner` is this lane's first entry of the block.
__forceinline__ void store_block(float* corner, const Block& block, float even, float odd) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    store<2>(corner + (i / 2 * 8 + i % 2) * kN, {block.at[i / 2][i % 2] * even, block.at[i / 2][2 + i % 2] * odd});
  }
}

// One warp's share of a strip: the blocks of rows seat, seat + kSeats, ..., in slots from the bottom up.
struct Worker {
  Memory& memory;
  int rank, desk, seat, strip;
  int live = tiles_of_seat(seat, 0);  // slots that are not finished
  int p = seat * kPostedTiles;        // where the same rows of the panel at hand are posted
  Places places = {};
  Block slots[kSlots];

  __forceinline__ int corner() const { return places.across % 4 * 2 * kN + strip * kWidth + places.across / 4 * 2; }

  __forceinline__ void read(const float* a) {
    const float* bottom = a + corner() + (seat + (live - 1) * kSeats) * kWidth * kN;
#pragma unroll
    for (int i = 0; i < 4 * kSlots; ++i) {
      Vector<float, 2> pair = {};
      if (i / 4 + 1 < kSlots || live == kSlots) {
        pair = load<2>(bottom + ((i & 2) * 4 + i % 2 - i / 4 * kSeats * kWidth) * kN);
      }
      slots[i / 4].at[i / 2 % 2][i % 2] = pair[0], slots[i / 4].at[i / 2 % 2][2 + i % 2] = pair[1];
    }
  }

  __forceinline__ void scale_columns() {
    auto& largest = memory.desks[desk].largest;
    const auto entry = [&](int i, int c) -> float& { return slots[i / 4].at[i / 2 % 2][2 * c + i % 2]; };
    float own[2] = {};
#pragma unroll
    for (int i = 0; i < 8 * kSlots; ++i) own[i % 2] = fmaxf(own[i % 2], fabsf(entry(i / 2, i % 2)));
    const Vector<float, 2> of_warp = {warp_reduce<4>(own[0], Max()), warp_reduce<4>(own[1], Max())};
    if (lane() % 4 == 0) store(&largest[seat][Block::column(0)], of_warp);
    meet_workers(desk);
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      const int column = Block::column(2 * c);
      const PowerOfTwo power =
          normalizer<kScaleExponent>(fmaxf(fmaxf(largest[0][column], largest[1][column]), largest[2][column]));
      if (seat == 0 && lane() % 4 == 0) memory.desks[desk].unscale[column] = power.unscale;
#pragma unroll
      for (int i = 0; i < 4 * kSlots; ++i) entry(i, c) *= power.scale;
    }
  }

  // The workers of the next panel go first, if they share these schedulers.
  __forceinline__ void give_way(int next) {
    if (next >= first_strip(rank) && next < kTiles) memory.posted(next, seat).wait(0);
  }

  __forceinline__ void apply(int panel, float* h) {
    SharedBlock(&products)[kSeats] = memory.desks[desk].products[panel & 1];
    SharedBlock& shared_top = memory.desks[desk].top[panel & 1];
    const bool has_top = panel % kSeats == seat;
    HONE_PHASE("wait posted");
    memory.posted(panel, seat).wait(0);
    HONE_PHASE("products");
    SplitSum own;
    for_slots(live, [&](int slot) { own.add(slots[slot].halves(), memory.p[p + slot].get<false>(places)); });
    products[seat].put(places, own.total());
    const int next = p + live;
    live -= has_top;
    const int top_mask = has_top << live;  // a comparison with the slot would send the slots to local memory
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (top_mask >> slot & 1) shared_top.put(places, slots[slot]);
    }
    meet_workers(desk);
    const Halves y = (products[0].get(places) + products[1].get(places) + products[2].get(places)).halves(-1 / kLift);
    const Block top = shared_top.get(places);
    // It is zero, but keeps the compiler from putting off the work on y until after the wait.
    const int phase = (y.low[0] | y.low[1] | y.low[2] | y.low[3]) & memory.zero.high[0][0];

    HONE_PHASE("wait solved");
    if (strip > panel + kUrgent) give_way(panel + 1);
    memory.solved(panel).wait(phase);
    HONE_PHASE("update");
    const Halves r_inverse = memory.inverses[panel][1].get<false>(places);
    const Halves inverse = memory.inverses[panel][0].get<true>(places);
    Block change = top;  // less X
    mma<true>(change.at, y, r_inverse);
    Block weights = {};
    mma<true>(weights.at, change.halves(-1 / kLift), inverse);
    const Halves w = weights.halves();
    for_slots<kUpdateGroup>(live, [&](int slot) {
      const PackedBlock& rows = slot % kUpdateGroup == 0 || slot < live ? memory.p[p + slot] : memory.zero;
      mma<true>(slots[slot].at, w, rows.get<true>(places));
    });
    if (has_top) {
      const Vector<float, 2> unscale = load<2>(&memory.desks[desk].unscale[places.across / 4 * 2]);
      store_block(h + corner() + panel * kWidth * kN, top + -change, unscale[0], unscale[1]);
    }
    p = next;
  }

  // Hands B and this worker's part of P'P to the solver, and P to the strips on the right.
  __forceinline__ void offer_panel() {
    HONE_PHASE("gram");
    Desk& to = memory.desks[desk];
    const int left = places.across / 4 * 2, quarter = places.across % 4;
    SplitSum products;
    for_slots(strip + 1 < kTiles ? live : 0, [&](int slot) {
      const Halves halves = slots[slot].halves();
      products.add(halves, transposed(halves));
      memory.p[p + slot].put(places, halves);
    });
    if (strip % kSeats == seat) {
      Block top = slots[0];
#pragma unroll
      for (int i = 8; i < 8 * kSlots; ++i) {
        float& entry = top.at[i / 4 % 2][i % 4];
        entry = i / 8 < live ? slots[i / 8].at[i / 4 % 2][i % 4] : entry;
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float* pair = &top.at[i / 2][i % 2 * 2];
        store<2>(&to.b[left + i % 2][i / 2 * 8 + 2 * quarter], {pair[0], pair[1]});
      }
    }
    const Block gram = products.total();
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      store<4>(&to.gram[seat][left + i / 2][4 * quarter],
               {gram.at[0][i], gram.at[1][i], gram.at[0][i + 1], gram.at[1][i + 1]});
    }
    call_solver(desk);
    HONE_PHASE("offered");
    post(memory.p + p, live, memory.posted(strip, seat), rank);
  }

  // With L U = B - R, the top of V is L, and the rest is P inverse(U).
  __forceinline__ void write_panel(float* h, float* taus) {
    memory.recorded(desk).wait(0);
    if (rank == 0) {
      memory.solved(kStrips - 1).wait(0);  // the first thread block has time for its stores at the end
    } else if (strip + 1 != kStrips) {
      give_way(strip + 1);
    }
    HONE_PHASE("store");
    const Factors& f = memory.desks[desk].factors;
    const int left = Block::column(0), lag = strip + 1 == kTiles;  // the last square's rows move up one at a time
    const float shrinks[2] = {f.shrinks[left], f.shrinks[left + 1]}, lean = f.leans[left + 1];
    // Columns left and left + 1 have L under the diagonal, and inverse(U) above it.
    const auto factors = [&](int row) -> Vector<float, 2> {
      const float first = f.pivots[left][0][(row - left) & (kWidth - 1)];
      const float second = f.pivots[left + 1][0][(row - left - lag) & (kWidth - 1)];
      const float odd = row == left ? -lean : row == left + 1 ? 1 : fmaf(-lean, first, second);
      return {(row == left ? 1 : first) * shrinks[0], odd * shrinks[1]};
    };
    const int top_seat = strip % kSeats, ahead = (seat + kSeats - top_seat) % kSeats;
    float* out = h + corner() + strip * kWidth * kN;
    if (ahead == 0) {
      const Vector<float, 2> unscale = load<2>(&memory.desks[desk].unscale[left]);
      if (lane() < kWidth) taus[strip * kWidth + lane()] = f.taus[lane()];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = Block::row(i / 2, i);
        const Vector<float, 2> v = factors(row), r = load<2>(&f.r[row][left]);
        store<2>(out + ((i & 2) * 4 + i % 2) * kN,
                 {row > left ? v[0] : r[0] * unscale[0], row > left + 1 ? v[1] : r[1] * unscale[1]});
      }
    }
    if (lag) return;
    Block u_inverse;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = lane() % 4 * 4 + i;
      const Vector<float, 2> entries = factors(row);
      u_inverse.at[i % 2][i / 2] = row <= left ? entries[0] : 0;
      u_inverse.at[i % 2][2 + i / 2] = row <= left + 1 ? entries[1] : 0;
    }
    const Halves halves = u_inverse.halves(kLift);
#pragma unroll 1
    for (int slot = 0; slot < live - (ahead == 0); ++slot) {
      Block v = {};
      mma<true>(v.at, halves, memory.p[p + slot].get<true>(places));
      store_block(out + (ahead + (live - 1 - slot) * kSeats) * kWidth * kN, v, 1 / kLift, 1 / kLift);
    }
  }
};

// Factors the panel on a desk. A rehearsal takes a step on garbage, only to bring the code into the caches.
__forceinline__ void solve_panel(Memory& memory, int rank, int index, bool rehearsal) {
  const int strip = first_strip(rank) + index, own = lane() % kWidth, half = lane() / kWidth;
  Desk& desk = memory.desks[rehearsal ? kStrips : index];
  Factors& f = desk.factors;
  if (!rehearsal) await_workers(index);
  HONE_PHASE("eliminate");
  Line line = load<kWidth>(half ? desk.gram[0][own] : desk.b[own]);
  if (half) {
    const Line second = load<kWidth>(desk.gram[1][own]), third = load<kWidth>(desk.gram[2][own]);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) line[i] += second[i] + third[i];
  }
  const Pivot pivot = eliminate<kUnroll>(line, f, rehearsal ? 1 : kWidth);

  HONE_PHASE("post");
  PackedBlock* inverses = memory.inverses[rehearsal ? kTiles : strip];
#pragma unroll
  for (int odd = 0; odd < 2; ++odd) {
    Block part;
#pragma unroll
    for (int i = 0; i < 8; ++i) part.at[i / 4][i % 4] = line[2 * i + odd];
    const Halves halves = part.halves(pivot.shrink * kLift);
    inverses[half].high[own + kWidth * odd] = halves.high, inverses[half].low[own + kWidth * odd] = halves.low;
  }
  if (!rehearsal) post(inverses, 2, memory.solved(strip), rank);

  HONE_PHASE("guard");
  const float r_inverse = __shfl_xor_sync(kFullWarp, pivot.shrink, kWidth);
  const float squares = desk.gram[0][own][own] + desk.gram[1][own][own] + desk.gram[2][own][own];
  if (!half) {
    f.taus[own] = -r_inverse * quick_inverse(pivot.shrink);
    f.shrinks[own] = pivot.shrink, f.leans[own] = pivot.lean, f.heads[0][own] = squares;
  }
  __syncwarp();
  const Line all_squares = load<kWidth>(f.heads[0]);
  float growth = 0;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) growth += all_squares[i] * line[i] * line[i];
  const bool tame = growth * pivot.shrink * pivot.shrink <= kMostGrowth && squares >= kLeastSquares;  // a NaN fails
  if (rehearsal) return;
  announce(memory.recorded(index));
  if (!__all_sync(kFullWarp, tame)) {
    if (lane() < 2) atomicExch(in_peer(&memory.failed, lane()), 1);
    __threadfence();
  }
}

// The last panel is square, and so seldom well conditioned.
__forceinline__ void solve_last(Memory& memory, bool rehearsal) {
  constexpr int kDesk = kTiles - 1 - kStrips;
  Desk& desk = memory.desks[kDesk + rehearsal];
  Factors& f = desk.factors;
  const int own = lane() % kWidth;
  f.leans[own] = f.taus[own] = f.shrinks[own] = 0;
  if (!rehearsal) await_workers(kDesk);
  HONE_PHASE("last");
  Line line = load<kWidth>(desk.b[own]);
  reflect_columns<16>(line, f, 0, 4);
  reflect_columns<12>(line, f, 4, 8);
  reflect_columns<8>(line, f, 8, 12);
  reflect_columns<4>(line, f, 12, 15);
  f.r[kWidth - 1][own] = line[0];
  if (!rehearsal) announce(memory.recorded(kDesk));
}

// A barrier of the cluster that waits for no load or store.
__forceinline__ void meet_cluster() {
#ifdef HONE_EMULATOR
  cluster_sync();
#else
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
                   : "memory");
#endif
}

// Lanes would set up barriers one after another, so the warps share them.
__forceinline__ void prepare(Memory& memory, int rank, int warp) {
  const int seat = warp % 4;
  if (lane() == 0) {
#pragma unroll 1
    for (int panel = warp / 4; panel < kTiles + 2; panel += kWarps / 4) {
      memory.barriers[panel][seat].init(1);
      const int blocks = seat < kSeats ? tiles_of_seat(seat, panel) : 2;
      if (panel < first_strip(rank)) memory.barriers[panel][seat].expect(blocks * sizeof(PackedBlock));
    }
    if (warp == 0) memory.failed = 0;
  }
  if (threadIdx.x < sizeof(PackedBlock) / 4) reinterpret_cast<uint32_t*>(&memory.zero)[threadIdx.x] = 0;
  __syncthreads();
  meet_cluster();
}

template <int kRanks>
__global__ __launch_bounds__(32 * kWarps, 1) void factor_matrix(const float* a, float* h, float* taus) {
  Memory& memory = *shuffled_shared(dynamic_shared<Memory>());
  const int warp = __shfl_sync(kFullWarp, threadIdx.x / 32, 0), rank = __shfl_sync(kFullWarp, blockIdx.x % kRanks, 0);
  const int64_t matrix = blockIdx.x / kRanks;
  a += matrix * kN * kN, h += matrix * kN * kN, taus += matrix * kN;

  HONE_PHASE("load");
  // The solver shares its scheduler only with the workers of strip 0, which have no panels to apply.
  const bool aside = warp % 4 == kSeats;
  const int desk = aside ? 0 : warp / 4 + 1 - rank, seat = aside ? warp / 4 - 1 : warp % 4;
  const bool works = !aside || (rank == 0 && seat >= 0 && seat < kSeats);
  Worker worker{memory, rank, desk, works ? seat : 0, first_strip(rank) + desk};
  if (works && worker.strip < kEarly) worker.read(a);
  prepare(memory, rank, warp);

  if (works) {
    if (worker.strip >= kEarly) worker.read(a);
    HONE_PHASE("scale");
    worker.scale_columns();
#pragma unroll 1
    for (int panel = 0; panel < worker.strip; ++panel) worker.apply(panel, h);
    worker.offer_panel();
    worker.write_panel(h, taus);
  } else if (warp == kSeats) {
    const int end = rank == 0 ? kStrips : kTiles - 1 - kStrips;
#pragma unroll 1
    for (int pass = 0; pass < 2; ++pass) {
#pragma unroll 1
      for (int index = pass == 0 ? end - 1 : 0; index < end; ++index) solve_panel(memory, rank, index, pass == 0);
      if (rank == 1) solve_last(memory, pass == 0);
    }
  }

  HONE_PHASE("end");
  meet_cluster();
  if (memory.failed) {
    cluster_sync();
    if (rank == 0) factor_plainly<kN, kWarps>(a, h, taus, memory.columns, warp);
  }
}

HONE_PLAN(Plan& plan, const Qr& io) {
  constexpr int kShared = sizeof(Memory);
  if (io.n != kN || plan.device.capability < 90 || kShared > plan.device.shared_bytes) return plan.decline();
  plan.launch(kernel("factor_matrix", 2), {.grid = io.batch * 2, .block = 32 * kWarps, .shared = kShared, .cluster = 2},
              io.a, io.h, io.tau);
}
