// A prefix sum that crosses the memory bus as often as a copy, for any size.
//
// Each block does two things. It sums one tile and posts the sum, which leaves that tile in the L2 cache. And it scans
// the tile kLag before that one, out of the cache: the sums of all earlier tiles were posted long ago, so it hardly
// waits. Sums of whole groups of tiles are posted in between, so a block reads what lies before it in one round trip,
// and always adds it up in the same order.
//
// A row is 128 floats, four for each lane, and a warp has kRows rows that follow each other.
#include <hone/plan.cuh>
#include <hone/reduce.cuh>
#include <hone/sync.cuh>

#include "warp_scan.cuh"

HONE_KNOB(kWarps, 4, {2, 4, 8});
HONE_KNOB(kRows, 16, {8, 12, 16, 24});
HONE_KNOB(kLag, 256, {128, 192, 256, 320, 512});  // these tiles must fit the cache beside the output

constexpr int kRow = 128, kThreads = 32 * kWarps, kTile = kWarps * kRows * kRow, kGroup = 128;

// A sum in FP64 whose lowest bit says that it is there. It is one word, so no fence has to order sum and flag.
__forceinline__ void post(volatile int64_t* place, double sum) {
  if (threadIdx.x == 0) *place = __double_as_longlong(sum) | 1;
}

// This thread's share of `count` posts.
__forceinline__ double gather(const volatile int64_t* posts, int count) {
  double sum = 0;
  for (int i = threadIdx.x; i < count; i += kThreads) {
    int64_t bits = posts[i];
    for (; bits == 0; bits = posts[i]) keep_waiting();
    sum += __longlong_as_double(bits & ~int64_t{1});
  }
  return sum;
}

__forceinline__ float sum_rows(const float* first) {
  float sum = 0;
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const auto v = load<4>(first + row * kRow);
    sum += (v[0] + v[1]) + (v[2] + v[3]);
  }
  return sum;
}

__global__ void clear(int64_t* words, int count) {
  let_next_step_start();
  if (grid_thread() < count) words[grid_thread()] = 0;
}

__global__ __launch_bounds__(kThreads) void scan_tiles(const float* x, float* out, int* counter,
                                                       volatile int64_t* posts, volatile int64_t* groups, int64_t size,
                                                       int tiles) {
  __shared__ int ticket;
  __shared__ float warp_sums[kWarps];
  __shared__ double parts_before[kWarps];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;

  // Tickets are drawn in order, so a block waits only for blocks that are running.
  wait_for_previous_step();
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1);
  __syncthreads();
  const int tile = ticket - kLag, closing = ticket - kLag / 2;
  const int place = warp * kRows * kRow + 4 * lane;
  const int64_t first = int64_t{tile} * kTile + place;
  const int left = tile < 0 ? 0 : min(size - first, int64_t{kTile});
  float* const held = dynamic_shared<float>() + place;  // a thread reads back only what it has copied itself

  for (int i = 0; i < kRows * kRow; i += kRow) {
    if (i + 4 <= left) {
      copy_async(held + i, x + first + i);
    } else {
      store(held + i, load<4>(x + first + i, left - i, false));
    }
  }
  commit_copies();

  // Nothing needs the sum of the last tile, which alone may be partial.
  if (ticket < tiles - 1) post(posts + ticket, block_reduce(sum_rows(x + int64_t{ticket} * kTile + place)));
  wait_for_copies();
  const float own = warp_reduce(sum_rows(held));
  if (closing >= 0 && closing % kGroup == kGroup - 1 && closing < tiles - 1) {
    post(groups + closing / kGroup, block_reduce(gather(posts + closing + 1 - kGroup, kGroup)));
  }
  if (tile < 0) return;

  const double part =
      warp_reduce(gather(groups, tile / kGroup) + gather(posts + tile / kGroup * kGroup, tile % kGroup));
  if (lane == 0) warp_sums[warp] = own, parts_before[warp] = part;
  __syncthreads();

  // The large sum is added last, so that an element is rounded at its scale only once.
  const float before = warp_reduce(lane < kWarps ? parts_before[lane] : 0);
  float carry = 0;
  for (int earlier = 0; earlier < warp; ++earlier) carry += warp_sums[earlier];
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    auto v = load<4>(held + row * kRow);
    for (int i = 1; i < 4; ++i) v[i] += v[i - 1];
    const float inclusive = warp_scan(v[3]), exclusive = __shfl_up_sync(kFullWarp, inclusive, 1);
    const float start = lane > 0 ? carry + exclusive : carry;
    for (int i = 0; i < 4; ++i) v[i] = before + (start + v[i]);
    if (left - row * kRow >= 4) {
      __stcs(reinterpret_cast<float4*>(out + first + row * kRow), float4{v[0], v[1], v[2], v[3]});  // evicted first
    } else {
      store(out + first + row * kRow, v, left - row * kRow, false);
    }
    carry += __shfl_sync(kFullWarp, inclusive, 31);
  }
}

HONE_PLAN(Plan& plan, const Scan& io) {
  const int tiles = ceil_div(int64_t{io.size}, kTile), shared = kTile * sizeof(float);
  if (shared + 1024 > plan.device.shared_bytes) return plan.decline();
  const int count = 16 + tiles + ceil_div(tiles, kGroup);  // the counter has a cache line to itself
  const auto words = plan.scratch<int64_t>(count);
  plan.launch(kernel("clear"), {.grid = ceil_div(count, 256), .block = 256}, words, count);
  plan.launch(kernel("scan_tiles"), {.grid = tiles + kLag, .block = kThreads, .shared = shared, .dependent = true},
              io.x, io.out, words.as<int>(), words + 16, words + 16 + tiles, io.size, tiles);
}
