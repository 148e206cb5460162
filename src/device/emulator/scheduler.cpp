#include "device/emulator/scheduler.h"

#include <fmt/core.h>

#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <deque>

namespace hone::emulator {
namespace {

namespace context = boost::context;

constexpr size_t kStackBytes = 256 << 10;
constexpr size_t kOfferWords = 32;
constexpr size_t kExchangeRing = 32;  // a lane reads a result before its warp can finish that many more
constexpr int kIdleRounds = 1000;

enum class State { ready, polling, blocked, done };

struct Copy {
  uint4* to;
  uint4 value;
  int group;
};

struct Thread {
  context::fiber fiber;
  State state = State::done;
  uint3 index{};
  unsigned mask = 0;  // these three belong to the exchange that it is in
  const void* offer = nullptr;
  const void* offers = nullptr;
  std::deque<Copy> copies;
  int open_group = 0;
};

struct Warp {
  Thread* lanes = nullptr;
  unsigned alive = 0, waiting = 0;
  size_t exchanges = 0;
  size_t offer_bytes = 0;
  std::vector<uint32_t> results;
};

struct Barrier {
  int arrived = 0;
  std::vector<Thread*> waiters;
};

struct Block {
  uint3 index{};
  int alive = 0;
  std::vector<Warp> warps;
  std::array<Barrier, 16> barriers;
  std::unique_ptr<char, decltype(&std::free)> shared{nullptr, std::free};
};

uint3 unflatten(int64_t index, const Extent& extent) {
  return {static_cast<unsigned>(index % extent[0]), static_cast<unsigned>(index / extent[0] % extent[1]),
          static_cast<unsigned>(index / extent[0] / extent[1])};
}

uint3 as_uint3(const Extent& e) {
  return {static_cast<unsigned>(e[0]), static_cast<unsigned>(e[1]), static_cast<unsigned>(e[2])};
}

class Scheduler {
 public:
  void run(const Launch& launch, Runtime& runtime, const std::function<void()>& body, bool reversed) {
    launch_ = &launch;
    runtime_ = &runtime;
    body_ = &body;
    reversed_ = reversed;
    runtime.block_size = as_uint3(launch.block);
    runtime.grid_size = as_uint3(launch.grid);
    lay_out();
    const Extent clusters{launch.grid[0] / launch.cluster[0], launch.grid[1] / launch.cluster[1],
                          launch.grid[2] / launch.cluster[2]};
    const auto count = static_cast<size_t>(volume(clusters));
    for (size_t i = 0; i < count; ++i) {
      start_cluster(unflatten(static_cast<int64_t>(ordered(i, count)), clusters));
      finish_cluster(count > 1);
      if (runtime.products_in_flight != 0)
        give_up(Outcome::crashed, launch.kernel + " ends without waiting for all of its wgmma products");
    }
  }

  void barrier(int id, int threads, bool wait) {
    if (id < 0 || id > 15) give_up(Outcome::crashed, fmt::format("barrier {} does not exist", id));
    Barrier& barrier = block_->barriers.at(static_cast<size_t>(id));
    arrive(barrier, threads > 0 ? threads : block_->alive, wait);
  }

  void cluster_barrier() { arrive(cluster_barrier_, alive_, true); }

  void* in_peer(const void* shared, int rank) {
    const ptrdiff_t offset = static_cast<const char*>(shared) - block_->shared.get();
    if (rank < 0 || rank >= std::ssize(blocks_))
      give_up(Outcome::crashed, fmt::format("the cluster has no block {}", rank));
    return blocks_[static_cast<size_t>(rank)].shared.get() + offset;
  }

  const void* exchange(unsigned mask, const void* offer, int bytes) {
    Thread& thread = *thread_;
    thread.mask = mask;
    thread.offer = offer;
    thread.state = State::blocked;
    warp_->offer_bytes = static_cast<size_t>(bytes);
    warp_->waiting |= 1U << runtime_->lane;
    finish_exchange(mask);
    yield();
    return thread.offers;
  }

  void poll(bool on_global_memory) {
    polled_global_ = polled_global_ || on_global_memory;
    thread_->state = State::polling;
    yield();
  }

  void progress() { idle_rounds_ = 0; }

  void copy_async(uint4* to, uint4 value) { thread_->copies.push_back({to, value, thread_->open_group}); }
  void commit_copies() { ++thread_->open_group; }

  void wait_for_copies(int pending) {
    std::deque<Copy>& copies = thread_->copies;
    for (; !copies.empty() && copies.front().group < thread_->open_group - pending; copies.pop_front()) {
      const volatile size_t size = sizeof(uint4);  // a real call, which the sanitizer checks
      std::memcpy(copies.front().to, &copies.front().value, size);
    }
  }

 private:
  [[nodiscard]] size_t ordered(size_t i, size_t count) const { return reversed_ ? count - 1 - i : i; }
  void yield() { main_ = std::move(main_).resume(); }

  void lay_out() {
    const auto warps = static_cast<size_t>((volume(launch_->block) + 31) / 32);
    blocks_.resize(static_cast<size_t>(volume(launch_->cluster)));
    while (fibers_.size() < blocks_.size() * warps) fibers_.emplace_back();
    auto lanes = fibers_.begin();
    for (Block& block : blocks_) {
      void* shared = nullptr;  // of its exact size, so that the sanitizer sees an overflow
      if (posix_memalign(&shared, 1024, static_cast<size_t>(launch_->shared_bytes)) != 0) throw std::bad_alloc();
      block.shared.reset(static_cast<char*>(shared));
      block.warps.resize(warps);
      for (Warp& warp : block.warps) {
        warp.lanes = (lanes++)->data();
        warp.results.resize(kExchangeRing * 32 * kOfferWords);
      }
    }
  }

  void start_cluster(uint3 cluster) {
    const uint3 size = as_uint3(launch_->cluster);
    const auto threads = static_cast<int>(volume(launch_->block));
    alive_ = threads * static_cast<int>(blocks_.size());
    for (size_t rank = 0; rank < blocks_.size(); ++rank) {
      Block& block = blocks_[rank];
      const uint3 inner = unflatten(static_cast<int64_t>(rank), launch_->cluster);
      block.index = {cluster.x * size.x + inner.x, cluster.y * size.y + inner.y, cluster.z * size.z + inner.z};
      block.alive = threads;
      for (Barrier& barrier : block.barriers) barrier.arrived = 0;
      std::memset(block.shared.get(), 0xFF, static_cast<size_t>(launch_->shared_bytes));
      for (int i = 0; i < threads; ++i) {
        Warp& warp = block.warps[static_cast<size_t>(i / 32)];
        warp.alive |= 1U << i % 32;
        start_thread(warp.lanes[i % 32], unflatten(i, launch_->block));
      }
    }
  }

  // A fiber outlives its thread, and serves the next launch too.
  void start_thread(Thread& thread, uint3 index) {
    thread.index = index;
    thread.state = State::ready;
    thread.copies.clear();
    if (thread.fiber) return;
    thread.fiber = context::fiber(std::allocator_arg, context::protected_fixedsize_stack(kStackBytes),
                                  [this](context::fiber&& main) -> context::fiber {
                                    for (main_ = std::move(main);; yield()) {
                                      (*body_)();
                                      retire();
                                    }
                                  });
  }

  // As on a GPU, a thread that has returned is no longer waited for.
  void retire() {
    thread_->state = State::done;
    warp_->alive &= ~(1U << runtime_->lane);
    release_if(block_->barriers[0], --block_->alive);
    release_if(cluster_barrier_, --alive_);
    for (unsigned lanes = warp_->waiting; lanes != 0; lanes &= lanes - 1) {
      finish_exchange(warp_->lanes[std::countr_zero(lanes)].mask);
    }
    progress();
  }

  void finish_cluster(bool has_other_blocks) {
    polled_global_ = false;
    for (idle_rounds_ = 0; alive_ > 0; ++idle_rounds_) {
      if (idle_rounds_ > kIdleRounds && polled_global_ && has_other_blocks) {
        give_up(Outcome::inconclusive,
                launch_->kernel + " waits for another block, which the emulator cannot run beside it");
      }
      if (idle_rounds_ > kIdleRounds) {
        give_up(Outcome::timeout,
                fmt::format("deadlock in {}: {} threads of block {} wait at barriers or shuffles that "
                            "the others never reach",
                            launch_->kernel, alive_, blocks_[0].index.x));
      }
      for (size_t i = 0; i < blocks_.size(); ++i) run_block(ordered(i, blocks_.size()));
    }
  }

  void run_block(size_t rank) {
    block_ = &blocks_[rank];
    runtime_->block = block_->index;
    runtime_->shared = block_->shared.get();
    runtime_->cluster_rank = static_cast<int>(rank);
    for (size_t i = 0; i < block_->warps.size(); ++i) {
      warp_ = &block_->warps[ordered(i, block_->warps.size())];
      // Lanes that poll get one turn a round, so that they cannot starve the warp that they wait for.
      bool ran = run_lanes(State::polling);
      while (ran) ran = run_lanes(State::ready);
    }
  }

  bool run_lanes(State up_to) {
    bool ran = false;
    for (size_t i = 0; i < 32 && warp_->alive != 0; ++i) {
      const size_t lane = ordered(i, 32);
      thread_ = &warp_->lanes[lane];
      if (thread_->state > up_to) continue;
      thread_->state = State::ready;
      runtime_->thread = thread_->index;
      runtime_->lane = static_cast<int>(lane);
      thread_->fiber = std::move(thread_->fiber).resume();
      ran = true;
    }
    return ran;
  }

  void arrive(Barrier& barrier, int expected, bool wait) {
    ++barrier.arrived;
    if (wait) {
      barrier.waiters.push_back(thread_);
      thread_->state = State::blocked;
    }
    release_if(barrier, expected);
    if (wait) yield();
  }

  void release_if(Barrier& barrier, int expected) {
    if (barrier.arrived == 0 || barrier.arrived < expected) return;
    // They go on in the next round, so the last to arrive has no head start and the order stays as it was asked for.
    for (Thread* waiter : barrier.waiters) waiter->state = State::polling;
    barrier.waiters.clear();
    barrier.arrived = 0;
    progress();
  }

  void finish_exchange(unsigned mask) {
    Warp& warp = *warp_;
    const unsigned members = mask & warp.alive;
    if ((warp.waiting & members) != members) return;
    for (unsigned lanes = members; lanes != 0; lanes &= lanes - 1) {
      if (warp.lanes[std::countr_zero(lanes)].mask != mask) return;
    }
    auto* slots = reinterpret_cast<char*>(&warp.results[warp.exchanges++ % kExchangeRing * 32 * kOfferWords]);
    for (unsigned lanes = members; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<size_t>(std::countr_zero(lanes));
      Thread& thread = warp.lanes[lane];
      if (warp.offer_bytes == 4) {
        std::memcpy(slots + lane * 4, thread.offer, 4);  // the common size, without a call
      } else {
        std::memcpy(slots + lane * warp.offer_bytes, thread.offer, warp.offer_bytes);
      }
      thread.offers = slots;
      thread.state = State::ready;
    }
    warp.waiting &= ~members;
  }

  const Launch* launch_ = nullptr;
  Runtime* runtime_ = nullptr;
  const std::function<void()>* body_ = nullptr;
  bool reversed_ = false;

  context::fiber main_;
  std::deque<std::array<Thread, 32>> fibers_;
  std::vector<Block> blocks_;
  Barrier cluster_barrier_;
  int alive_ = 0;
  int idle_rounds_ = 0;
  bool polled_global_ = false;

  Block* block_ = nullptr;  // of the thread that is running
  Warp* warp_ = nullptr;
  Thread* thread_ = nullptr;
};

Scheduler& scheduler() {
  static auto* instance = new Scheduler;  // never destroyed: its fibers do not end
  return *instance;
}

}  // namespace

void connect(Runtime& runtime) {
  runtime.barrier = [](int id, int threads, bool wait) { scheduler().barrier(id, threads, wait); };
  runtime.cluster_barrier = [] { scheduler().cluster_barrier(); };
  runtime.in_peer = [](const void* shared, int rank) { return scheduler().in_peer(shared, rank); };
  runtime.exchange = [](unsigned mask, const void* offer, int bytes) {
    return scheduler().exchange(mask, offer, bytes);
  };
  runtime.poll = [](bool on_global_memory) { scheduler().poll(on_global_memory); };
  runtime.progress = [] { scheduler().progress(); };
  runtime.copy_async = [](uint4* to, uint4 value) { scheduler().copy_async(to, value); };
  runtime.commit_copies = [] { scheduler().commit_copies(); };
  runtime.wait_for_copies = [](int pending) { scheduler().wait_for_copies(pending); };
  runtime.unsupported = [](const char* what) {
    give_up(Outcome::inconclusive, fmt::format("it compiles for a GPU, but the emulator cannot run {}", what));
  };
}

void run_grid(const Launch& launch, Runtime& runtime, const std::function<void()>& body, bool reversed) {
  scheduler().run(launch, runtime, body, reversed);
}

}  // namespace hone::emulator
