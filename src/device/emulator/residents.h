#pragma once

#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "device/emulator/scheduler.h"
#include "device/emulator/warp.h"

namespace hone::emulator {

class Barrier {
 public:
  int alive = 0;  // of the threads that it serves

  void arrive() { ++arrived_; }
  void add_waiter(Warp& warp, int lane) { waiters_.emplace_back(&warp, 1U << lane); }

  // Says whether it has opened. Its waiters go on in the next round, so that the last to arrive has no head start.
  bool open_at(int expected);

  void reset(int threads) {
    alive = threads;
    arrived_ = 0;
  }

 private:
  int arrived_ = 0;
  std::vector<std::pair<Warp*, unsigned>> waiters_;
};

struct Block {
  SharedMemory shared;
  std::vector<Warp*> warps;
  uint3 index{};
  size_t rank = 0;  // in its cluster
  std::array<Barrier, 16> barriers;
};

// The blocks that run together: a cluster, or all of a cooperative launch.
class Residents {
 public:
  std::vector<Block> blocks;
  Barrier barrier;  // for all of their threads

  // Takes its threads from `pool`, which it enlarges if need be.
  Residents(const Grid& grid, std::deque<Warp>& pool);

  [[nodiscard]] size_t groups() const { return static_cast<size_t>(volume(groups_)); }  // that make up the grid

  // Makes every thread of that group ready to start.
  void start(size_t group);

 private:
  const Grid& grid_;
  Extent size_, groups_;
};

uint3 as_uint3(const Extent& extent);

}  // namespace hone::emulator
