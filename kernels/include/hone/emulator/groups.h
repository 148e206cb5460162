// The host twin of <cooperative_groups.h>: grids, clusters, blocks, and groups of lanes within one warp.
#pragma once

namespace hone::emulator {

inline uint64_t volume(uint3 size) { return uint64_t{size.x} * size.y * size.z; }
inline uint64_t flatten(uint3 index, uint3 size) { return (uint64_t{index.z} * size.y + index.y) * size.x + index.x; }

}  // namespace hone::emulator

namespace cooperative_groups {

// A block, or with a mask some lanes of a warp.
struct thread_group {
  unsigned mask = 0;

  void sync() const { mask != 0 ? __syncwarp(mask) : __syncthreads(); }
  unsigned num_threads() const { return mask != 0 ? __popc(mask) : hone::emulator::volume(blockDim); }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const {
    return mask != 0 ? __popc(mask & ((1u << hone_runtime.lane) - 1)) : hone::emulator::flatten(threadIdx, blockDim);
  }
};

struct thread_block : thread_group {
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

inline thread_block this_thread_block() { return {}; }

struct coalesced_group : thread_group {
  unsigned rank_in_parent = 0, groups_in_parent = 1;

  unsigned meta_group_rank() const { return rank_in_parent; }
  unsigned meta_group_size() const { return groups_in_parent; }

  template <typename T>
  T shfl(T value, unsigned rank) const {
    return hone::emulator::exchange(mask, value)[__fns(mask, 0, rank % size() + 1)];
  }
  template <typename T>
  T shfl_down(T value, unsigned distance) const {
    return shfl_or_own(value, thread_rank() + distance);
  }
  template <typename T>
  T shfl_up(T value, unsigned distance) const {
    return shfl_or_own(value, thread_rank() - distance);
  }
  template <typename T>
  T shfl_xor(T value, unsigned bits) const {
    return shfl_or_own(value, thread_rank() ^ bits);
  }

  int any(int predicate) const { return __any_sync(mask, predicate); }
  int all(int predicate) const { return __all_sync(mask, predicate); }
  unsigned ballot(int predicate) const { return by_rank(__ballot_sync(mask, predicate)); }
  unsigned match_any(auto value) const { return by_rank(__match_any_sync(mask, value)); }
  unsigned match_all(auto value, int& all_same) const { return by_rank(__match_all_sync(mask, value, &all_same)); }

 private:
  auto shfl_or_own(auto value, unsigned rank) const { return shfl(value, rank < size() ? rank : thread_rank()); }

  unsigned by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> __fns(mask, 0, rank + 1) & 1) << rank;
    return ranks;
  }
};

inline coalesced_group coalesced_threads(int line = __builtin_LINE()) { return {{__activemask(line)}}; }
inline coalesced_group labeled_partition(const coalesced_group& parent, auto label) {
  return {{__match_any_sync(parent.mask, label)}};
}
inline coalesced_group binary_partition(const coalesced_group& parent, bool side) {
  return labeled_partition(parent, side);
}

inline coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  if (size > 32) hone_runtime.unsupported("a tile of more than 32 threads");
  const unsigned tile = parent.thread_rank() / size, first = tile * size % 32;
  unsigned mask = 0;
  for (unsigned rank = first; rank < first + size; ++rank) {
    if (const unsigned lane = __fns(parent.mask != 0 ? parent.mask : ~0u, 0, rank + 1); lane < 32) mask |= 1u << lane;
  }
  return {{mask}, tile, (parent.size() + size - 1) / size};
}

template <unsigned kSize, typename Parent = void>
struct thread_block_tile : coalesced_group {
  thread_block_tile(const coalesced_group& lanes) : coalesced_group(lanes) {}

  static constexpr unsigned num_threads() { return kSize; }
  static constexpr unsigned size() { return kSize; }
};

template <unsigned kSize, typename Parent>
thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
  return tiled_partition(parent, kSize);
}

inline thread_block_tile<1> this_thread() { return tiled_partition(this_thread_block(), 1); }

struct cluster_group {
  static void sync() { hone_runtime.cluster_barrier(); }
  static dim3 dim_blocks() { return hone_runtime.cluster_size; }
  static dim3 block_index() {
    return {blockIdx.x % dim_blocks().x, blockIdx.y % dim_blocks().y, blockIdx.z % dim_blocks().z};
  }
  static unsigned num_blocks() { return hone::emulator::volume(hone_runtime.cluster_size); }
  static unsigned block_rank() { return hone_runtime.cluster_rank; }
  static unsigned num_threads() { return num_blocks() * this_thread_block().size(); }
  static unsigned size() { return num_threads(); }
  static unsigned thread_rank() {
    return block_rank() * this_thread_block().size() + this_thread_block().thread_rank();
  }

  template <typename T>
  static T* map_shared_rank(T* shared, int rank) {
    return static_cast<T*>(hone_runtime.in_peer(shared, rank));
  }
};

inline cluster_group this_cluster() { return {}; }

struct grid_group {
  static bool is_valid() { return hone_runtime.cooperative; }
  static void sync() { hone_runtime.grid_barrier(); }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static dim3 block_index() { return blockIdx; }
  static uint64_t num_blocks() { return hone::emulator::volume(gridDim); }
  static uint64_t block_rank() { return hone::emulator::flatten(blockIdx, gridDim); }
  static uint64_t num_threads() { return num_blocks() * this_thread_block().size(); }
  static uint64_t size() { return num_threads(); }
  static uint64_t thread_rank() {
    return block_rank() * this_thread_block().size() + this_thread_block().thread_rank();
  }
};

inline grid_group this_grid() { return {}; }

inline void sync(const auto& group) { group.sync(); }
inline void synchronize(const auto& group) { group.sync(); }
inline auto thread_rank(const auto& group) { return group.thread_rank(); }
inline auto group_size(const auto& group) { return group.size(); }

}  // namespace cooperative_groups
