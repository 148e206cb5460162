#include "device/emulator/residents.h"

#include "device/device.h"

namespace hone::emulator {
namespace {

uint3 unflatten(size_t place, const Extent& extent) {
  const auto index = static_cast<int64_t>(place);
  return as_uint3({index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]});
}

}  // namespace

uint3 as_uint3(const Extent& extent) {
  return {static_cast<unsigned>(extent[0]), static_cast<unsigned>(extent[1]), static_cast<unsigned>(extent[2])};
}

bool Barrier::open_at(int expected) {
  if (arrived_ == 0 || arrived_ < expected) return false;
  for (const auto& [warp, lane] : waiters_) warp->next_round |= lane;
  waiters_.clear();
  arrived_ = 0;
  return true;
}

Residents::Residents(const Grid& grid, std::deque<Warp>& pool)
    : grid_(grid),
      size_(grid.launch.cooperative ? grid.launch.grid : grid.launch.cluster),
      groups_{grid.launch.grid[0] / size_[0], grid.launch.grid[1] / size_[1], grid.launch.grid[2] / size_[2]} {
  const Launch& launch = grid.launch;
  const auto count = static_cast<size_t>(volume(size_)), threads = static_cast<size_t>(volume(launch.block));
  size_t taken = 0;
  for (size_t i = 0; i < count; ++i) {
    blocks.push_back({{grid.variables, static_cast<size_t>(launch.shared_bytes), count > 1}});
    Block& block = blocks.back();
    block.rank = launch.cooperative ? 0 : i;
    for (size_t thread = 0; thread < threads; ++thread) {
      if (thread % 32 == 0) block.warps.push_back(taken++ < pool.size() ? &pool[taken - 1] : &pool.emplace_back());
      block.warps.back()->lanes[thread % 32].index = unflatten(thread, launch.block);
    }
  }
}

void Residents::start(size_t group) {
  const uint3 size = as_uint3(size_), outer = unflatten(group, groups_);
  const auto threads = static_cast<int>(volume(grid_.launch.block));
  barrier.reset(threads * static_cast<int>(blocks.size()));
  for (size_t i = 0; i < blocks.size(); ++i) {
    Block& block = blocks[i];
    const uint3 inner = unflatten(i, size_);
    block.index = {outer.x * size.x + inner.x, outer.y * size.y + inner.y, outer.z * size.z + inner.z};
    for (Barrier& own : block.barriers) own.reset(threads);
    block.shared.poison(kSharedPoisons[(grid_.call + group + i) % kSharedPoisons.size()]);
    int left = threads;
    for (Warp* warp : block.warps) {
      warp->alive = warp->next_round = left >= 32 ? ~0U : (1U << left) - 1;
      left -= 32;
    }
  }
}

}  // namespace hone::emulator
