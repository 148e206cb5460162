// Takes one strip after another through the phases that the kernel's opening comment lists.
#pragma once

#include "pairs/columns.cuh"
#include "pairs/factor.cuh"
#include "pairs/reflect.cuh"

struct Job {
  const float* a;
  float *h, *tau;
  PackedTile* packed;
  int *counter, *flags;
  int batch;
};

struct Workspace {
  union {  // first, for the sake of the spare
    ReflectMemory reflect;
    PanelMemory panel;
  };
  ReflectSignals signals;
  GramTrade gram_trade;
  PanelNorms norms;
  PlainMemory plain;
  ColumnSizes sizes;
  int ticket;  // of the next strip, in the first block
  int2 next;   // its place, in each block
};

// A block's dynamic shared memory has the two bays, and then the workspace.
constexpr int shared_bytes(int slots) { return 2 * parcel_bytes(slots) + sizeof(Workspace); }

static_assert(shared_bytes(4) <= 232448, "the largest size must fit a Hopper card");

template <typename Team>
class StripWorker {
 public:
  __forceinline__ StripWorker(const Job& job) : job_(job) {}

  __forceinline__ void run() {
    if (threadIdx.x == 0) memory_.gram_trade.arrived.init(1);
    memory_.signals.init();
    wait_for_previous_step();
    if (threadIdx.x == 0) claim();
    cluster_sync();
    if (threadIdx.x == 0) learn_claim();
    __syncthreads();
    StripPlace<Team> place = claimed();
#pragma unroll 1
    for (int i = uniform(warp()); i < 2 * Team::kBlockTiles; i += kWarps) request(place, i % 2, i / 2);
    wait_for_requests();
    __syncthreads();
    while (exists(place)) place = factor_strip(place);
    Team::sync();  // the other block may still be reading
  }

 private:
  static constexpr int kHelpers = kWarps - kRoles;  // the warps that the elimination leaves idle
  static constexpr int kPoster = kThreads - 1;      // the thread that posts

  // By one thread of each block.
  __forceinline__ void claim() {
    if (Team::rank() == 0) memory_.ticket = atomicAdd(job_.counter, 1);
  }

  // The same, once the blocks have been in touch. All first strips come before all second strips.
  __forceinline__ void learn_claim() {
    const int ticket = Team::in_block(memory_.ticket, 0);
    memory_.next = {ticket % job_.batch, ticket / job_.batch};
  }

  __forceinline__ StripPlace<Team> claimed() const { return {uniform(memory_.next.x), uniform(memory_.next.y)}; }
  static __forceinline__ bool exists(StripPlace<Team> place) { return place.index < Team::kStrips; }

  // The left half comes in through bay 1 and goes out through it, which leaves bay 0 for its own V.
  __forceinline__ Bay<Team>& bay_of(int half) const { return bays_[1 - half]; }

  // The warp is done with what the tile's place holds.
  __forceinline__ void request(StripPlace<Team> place, int half, int tile) const {
    __syncwarp();
    if (exists(place)) request_tile(bay_of(half), tile, place.top(job_.a, half));
  }

  __forceinline__ HalfWriter<Team> writer(StripPlace<Team> place, int half) const {
    return {job_.h, place, half, bay_of(half), memory_.sizes};
  }

  static __forceinline__ void wait_for_requests() { commit_copies(), wait_for_copies(); }

  // Phase 1. The left half has arrived. Returns the number of panels to apply, and has the first two fetched.
  __forceinline__ int load(Strip<Team>& strip, Mailbox<Team>& mailbox, int panels) {
    PowerOfTwo units[2];
    units[0] = read_half(strip, 0, bay_of(0), memory_.sizes);
    if (reflections_.fetches()) mailbox.look();
    wait_for_requests();
    __syncthreads();
    HONE_PHASE("scale");
    units[1] = read_half(strip, 1, bay_of(1), memory_.sizes);
    show_to_async_units();
    Team::sync();
    if (panels > 0) reflections_.fetch_first_two(mailbox);
    bool any = false;
#pragma unroll
    for (int half = 0; half < 2; ++half) any |= scale_half(strip, half, units[half], memory_.sizes);
    return uniform(__syncthreads_or(any)) ? panels : min(panels, 2);  // a strip of zeros stays one
  }

  // While a panel's squares are factored, the idle warps store what is final, and request the next strip in its place.
  __forceinline__ void help(int helper, StripPlace<Team> place, int half) {
    HONE_PHASE("help");
    if (helper == 0) find_gains<Team>(half, memory_.sizes);
    if (helper == 1 && lane() == 0) half == 0 ? claim() : learn_claim();
    if (helper == 2) memory_.norms.take_roots();
    barrier_sync(2, 32 * kHelpers);
    const StripPlace<Team> next = half == 0 ? StripPlace<Team>{0, Team::kStrips} : claimed();
#pragma unroll 1
    for (int side = 0; side <= half; ++side) {
      const int above = Team::tiles_above(2 * place.index + side);
      const HalfWriter<Team> of_side = writer(place, side);
#pragma unroll 1
      for (int tile = helper; tile < (side < half ? Team::kBlockTiles : above); tile += kHelpers) {
        if (side == half || tile >= above) of_side.write(tile);
        request(next, side, tile);
      }
    }
    if (exists(next)) {  // the rest of the next strip has no room yet
      const int first = Team::tiles_above(2 * place.index + 1) + 2 * helper + lane() / kTileRows;
#pragma unroll 1
      for (int tile = first; tile < Team::kBlockTiles; tile += 2 * kHelpers) {
        prefetch_line(next.top(job_.a, 1) + (Team::first_row(tile) + lane() % kTileRows) * Team::kSize);
      }
    }
    __syncwarp();
    HONE_PHASE("idle");
  }

  // Phases 3 and 4.
  __forceinline__ void factor_half(StripPlace<Team> place, int half, Parcel<Team>& parcel) {
    const int own = 2 * place.index + half;
    HONE_PHASE("gram");
    gather_squares(bay_of(half), own, memory_.panel, memory_.gram_trade, memory_.norms.squared);
    HONE_PHASE("eliminate");
    eliminate_squares(memory_.panel.squares.factors, [&](int helper) { help(helper, place, half); });
    const float tau = finish_panel(bay_of(half), own, memory_.panel, memory_.norms, memory_.plain, parcel);
    if (Team::seat() == 0) job_.tau[int64_t{place.matrix} * Team::kSize + own * kWidth + lane()] = tau;
  }

  // The strip has been requested. Returns the place of the next, which has then been requested too.
  __forceinline__ StripPlace<Team> factor_strip(StripPlace<Team> place) {
    HONE_PHASE("load");
    Mailbox<Team> mailbox(job_.packed, job_.flags, place.matrix);
    Strip<Team> strip;
    const int left = 2 * place.index, earlier = load(strip, mailbox, left);
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      reflections_.apply(strip, mailbox, half == 0 ? 0 : left, half == 0 ? earlier : left + 1, half == 0);
      HONE_PHASE("spill");
      if (threadIdx.x == kPoster) wait_for_bulk_stores();
      spill_half(strip, half, bay_of(half), memory_.sizes);
      factor_half(place, half, half == 0 ? bays_[0].packed : mailbox.parcel(left + 1));
      half == 0 ? show_to_async_units() : wait_for_requests();  // for the packed panel, or for the next left half
      __syncthreads();
      if (const int top = first_step(left) * kStepTiles; half == 0 && threadIdx.x == kPoster) {
        copy_tiles_out(mailbox.parcel(left).tiles + top, bays_[0].packed.tiles + top, Team::kBlockTiles + 2 - top);
      }
      __syncwarp();
    }

    HONE_PHASE("store");
    const StripPlace<Team> next = claimed();
    if (const int own_warp = uniform(warp()); own_warp < kWarps - 1) {
      const HalfWriter<Team> right = writer(place, 1);
#pragma unroll 1
      for (int tile = Team::tiles_above(left + 1) + own_warp; tile < Team::kBlockTiles; tile += kWarps - 1) {
        right.write(tile), request(next, 1, tile);
      }
    } else if (threadIdx.x == kPoster) {
      mailbox.post(place.index);
    }
    __syncwarp();
    return next;
  }

  const Job job_;
  Bay<Team> (&bays_)[2] = *dynamic_shared<Bay<Team>[2]>();
  Workspace& memory_ = *reinterpret_cast<Workspace*>(dynamic_shared<Bay<Team>>() + 2);
  Reflections<Team> reflections_{bays_, memory_.reflect, memory_.signals};
};

template <typename Team>
__forceinline__ void factor_strips(const Job& job) {
  StripWorker<Team>(job).run();
}
