// A prefix sum in one pass, by decoupled look-back (Merrill and Garland, 2016), for any size.
//
// A block copies a tile to shared memory and posts the tile's sum. It then adds up the posts of the tiles before it,
// back to one that has posted the sum of everything up to itself, posts that sum in turn, and scans its tile on the
// way out. A row is 128 floats, four for each lane, and a warp has kRows rows that follow each other.
//
// A tile waits on the chip for its predecessors. Shared memory holds enough tiles that others keep the bus busy.
#include <hone/plan.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

#include "warp_scan.cuh"

HONE_KNOB(kWarps, 4, {2, 4, 8, 16});
HONE_KNOB(kRows, 16, {8, 12, 16, 18, 22, 24, 28, 32});
HONE_KNOB(kReach, 2, {1, 2, 4});  // posts that a lane asks for at once

constexpr int kRow = 128, kTile = kWarps * kRows * kRow;

// A sum in FP64 whose two lowest bits say what it covers. It is one word, so no fence has to order sum and flag.
struct Post {
  enum Covers { kNothing, kOwnTile, kAllTiles };

  int64_t bits;

  static Post of(double sum, Covers covers) { return {(__double_as_longlong(sum) & ~int64_t{3}) | covers}; }
  int covers() const { return bits & 3; }
  double sum() const { return __longlong_as_double(bits & ~int64_t{3}); }
};

__forceinline__ Post read_post(const volatile int64_t* posts, int tile) {
  return tile < 0 ? Post::of(0, Post::kAllTiles) : Post{posts[tile]};
}

// The sum of all tiles before `tile`. A whole warp calls it.
__forceinline__ double look_back(const volatile int64_t* posts, int tile) {
  const int lane = threadIdx.x % 32;
  double sum = 0;
  for (int nearest = tile - 1 - lane;; nearest -= 32 * kReach) {
    Post seen[kReach];
#pragma unroll
    for (int i = 0; i < kReach; ++i) seen[i] = read_post(posts, nearest - 32 * i);
#pragma unroll
    for (int i = 0; i < kReach; ++i) {
      while (__any_sync(kFullWarp, seen[i].covers() == Post::kNothing)) seen[i] = read_post(posts, nearest - 32 * i);
      const unsigned complete = __ballot_sync(kFullWarp, seen[i].covers() == Post::kAllTiles);
      if (complete == 0 || lane < __ffs(complete)) sum += seen[i].sum();
      if (complete != 0) return warp_reduce(sum);
    }
  }
}

__global__ void clear(int64_t* words, int count) {
  let_next_step_start();
  if (grid_thread() < count) words[grid_thread()] = 0;
}

__global__ __launch_bounds__(32 * kWarps) void scan_tiles(const float* x, float* out, int* counter,
                                                          volatile int64_t* posts, int64_t size) {
  __shared__ int tile;
  __shared__ float warp_sums[kWarps];
  __shared__ double before_tile;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

  // Tiles are drawn in order, so a block waits only for blocks that are running.
  wait_for_previous_step();
  if (threadIdx.x == 0) tile = atomicAdd(counter, 1);
  __syncthreads();
  const int place = warp * kRows * kRow + 4 * lane;
  const int64_t first = static_cast<int64_t>(tile) * kTile + place;
  const int left = min(size - first, int64_t{kTile});
  float* const held = dynamic_shared<float>() + place;  // a thread reads back only what it has copied itself

  for (int i = 0; i < kRows * kRow; i += kRow) {
    if (i + 4 <= left) {
      copy_async(held + i, x + first + i);
    } else {
      store(held + i, load<4>(x + first + i, left - i, false));
    }
  }
  commit_copies();
  wait_for_copies();

  float sum = 0;
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const auto v = load<4>(held + row * kRow);
    sum += (v[0] + v[1]) + (v[2] + v[3]);
  }
  sum = warp_reduce(sum);
  if (lane == 0) warp_sums[warp] = sum;
  __syncthreads();

  if (warp == 0) {
    const double own = warp_reduce(lane < kWarps ? warp_sums[lane] : 0);
    if (lane == 0) posts[tile] = Post::of(own, Post::kOwnTile).bits;
    const double before = look_back(posts, tile);
    if (lane == 0) posts[tile] = Post::of(before + own, Post::kAllTiles).bits, before_tile = before;
  }
  __syncthreads();

  // The large sum is added last, so that an element is rounded at its scale only once.
  const float before = before_tile;
  float carry = 0;
  for (int earlier = 0; earlier < warp; ++earlier) carry += warp_sums[earlier];
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    auto v = load<4>(held + row * kRow);
    for (int i = 1; i < 4; ++i) v[i] += v[i - 1];
    const float inclusive = warp_scan(v[3]), exclusive = __shfl_up_sync(kFullWarp, inclusive, 1);
    const float start = lane > 0 ? carry + exclusive : carry;
    for (int i = 0; i < 4; ++i) v[i] = before + (start + v[i]);
    store(out + first + row * kRow, v, left - row * kRow, true);
    carry += __shfl_sync(kFullWarp, inclusive, 31);
  }
}

HONE_PLAN(Plan& plan, const Scan& io) {
  const int tiles = ceil_div(int64_t{io.size}, kTile), shared = kTile * sizeof(float);
  if (shared + 1024 > plan.device.shared_bytes) return plan.decline();
  const auto words = plan.scratch<int64_t>(16 + tiles);  // the counter has a cache line to itself
  plan.launch(kernel("clear"), {.grid = ceil_div(16 + tiles, 256), .block = 256}, words, 16 + tiles);
  plan.launch(kernel("scan_tiles"), {.grid = tiles, .block = 32 * kWarps, .shared = shared, .dependent = true}, io.x,
              io.out, words.as<int>(), words + 16, io.size);
}
