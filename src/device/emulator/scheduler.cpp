#include "device/emulator/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "device/emulator/residents.h"
#include "device/emulator/stack.h"

namespace hone::emulator {
namespace {

using boost::context::fiber;

// After so many rounds in which nothing has changed, nothing will. A thread that sleeps may be counting time.
constexpr int kIdleRounds = 1000, kSleepingRounds = 100'000;

// Runs threads as fibers, in rounds over the resident warps. A thread that has to wait resumes the next one itself.
class Scheduler {
 public:
  void run(const Grid& grid) {
    grid_ = &grid;
    runtime_ = &grid.runtime;
    reversed_ = grid.call % 2 == 1;
    runtime_->block_size = as_uint3(grid.launch.block);
    runtime_->grid_size = as_uint3(grid.launch.grid);
    runtime_->cluster_size = as_uint3(grid.launch.cluster);
    runtime_->cooperative = grid.launch.cooperative;
    Residents residents(grid, warps_);
    residents_ = &residents;
    for (size_t i = 0; i < residents.groups(); ++i) {
      residents.start(ordered(i, residents.groups()));
      block_ = nullptr;
      warp_ = nullptr;
      turn_ = 0;
      idle_rounds_ = 0;
      polled_global_ = slept_ = false;
      yield();
      if (runtime_->products_in_flight != 0)
        give_up(Outcome::crashed, grid.launch.kernel + " ends without waiting for all of its wgmma products");
    }
    residents_ = nullptr;
  }

  void barrier(int id, int threads, bool wait) {
    if (id < 0 || id > 15) give_up(Outcome::crashed, fmt::format("barrier {} does not exist", id));
    arrive(block_->barriers[static_cast<size_t>(id)], threads > 0 ? threads : block_->barriers[0].alive, wait);
  }

  void cluster_barrier() {
    Barrier& barrier = runtime_->cooperative ? block_->barriers[0] : residents_->barrier;
    arrive(barrier, barrier.alive, true);
  }

  void grid_barrier() {
    if (!runtime_->cooperative) {
      give_up(Outcome::crashed,
              grid_->launch.kernel + " waits for its whole grid, so its launch needs .cooperative = true");
    }
    arrive(residents_->barrier, residents_->barrier.alive, true);
  }

  void* in_peer(const void* shared, int rank) {
    if (rank < 0 || rank >= volume(grid_->launch.cluster))
      give_up(Outcome::crashed, fmt::format("the cluster has no block {}", rank));
    const Block& peer = runtime_->cooperative ? *block_ : residents_->blocks[static_cast<size_t>(rank)];
    void* place = peer.shared.translate(shared, block_->shared);
    if (place == nullptr) runtime_->unsupported("a peer's address for a place outside the block's own shared memory");
    return place;
  }

  const void* exchange(unsigned mask, const void* offer, int bytes) {
    warp_->join_exchange(runtime_->lane, mask, offer, static_cast<size_t>(bytes));
    yield();
    runtime_->members = thread_->members;
    return thread_->offers;
  }

  unsigned active_lanes(int line) {
    thread_->line = line;
    warp_->converging |= 1U << runtime_->lane;
    yield();
    return thread_->members;
  }

  // Lanes that poll get one turn a round, so that they cannot starve the warp that they wait for.
  void poll(bool on_global_memory) {
    if (on_global_memory) grid_->on_wait(false);
    polled_global_ = polled_global_ || on_global_memory;
    warp_->next_round |= 1U << runtime_->lane;
    yield();
  }

  void sleep() {
    slept_ = true;
    poll(true);
  }

  // With no other block that it could be waiting for, only the deadline can tell that the loop never ends.
  void spin() {
    if (residents_->groups() == 1) progress();
    poll(true);
  }

  void progress() { idle_rounds_ = 0; }
  void wait_for_previous_step() { grid_->on_wait(true); }
  void** own_pointer() { return &thread_->own_pointer; }

  void enter_phase(unsigned phase) { thread_->phase = phase; }

  void count(const void* code) {
    if (residents_ != nullptr && grid_->meter != nullptr) grid_->meter->count(code, thread_->phase);
  }

  void copy_async(void* to, uint4 value, size_t bytes) {
    thread_->copies.push_back({to, value, bytes, thread_->open_group});
  }
  void commit_copies() { ++thread_->open_group; }

  void wait_for_copies(int pending) {
    std::vector<Copy>& copies = thread_->copies;
    auto copy = copies.begin();
    for (; copy != copies.end() && copy->group < thread_->open_group - pending; ++copy) {
      std::memcpy(copy->to, &copy->value, copy->bytes);  // a real call, which the sanitizer checks
    }
    copies.erase(copies.begin(), copy);
  }

 private:
  [[nodiscard]] size_t ordered(size_t i, size_t count) const { return reversed_ ? count - 1 - i : i; }

  void yield() {
    Thread* const from = thread_;
    thread_ = next_thread();
    if (thread_ == from) return;
    if (!thread_->fiber) make_fiber(*thread_);
    suspended_ = from;
    fiber resumer = std::move(thread_->fiber).resume();
    suspended_->fiber = std::move(resumer);
  }

  // A fiber outlives its thread, and serves the next launch too.
  void make_fiber(Thread& thread) {
    thread.fiber = fiber(std::allocator_arg, StackAllocator(), [this](fiber&& resumer) -> fiber {
      for (suspended_->fiber = std::move(resumer);; yield()) {
        grid_->body();
        retire();
      }
    });
  }

  // As on a GPU, a thread that has returned is no longer waited for.
  void retire() {
    thread_->copies.clear();
    thread_->phase = 0;
    warp_->retire(runtime_->lane);
    for (Barrier* barrier : {block_->barriers.data(), &residents_->barrier}) barrier->open_at(--barrier->alive);
    progress();
  }

  void arrive(Barrier& barrier, int expected, bool wait) {
    barrier.arrive();
    if (wait) barrier.add_waiter(*warp_, runtime_->lane);
    if (barrier.open_at(expected)) progress();
    if (wait) yield();
  }

  // Goes round the lanes of the warp for as long as one is ready. Returns `caller_` once all threads have ended.
  Thread* next_thread() {
    unsigned lanes = 0;
    if (warp_ != nullptr) {
      if (warp_->ready == 0) warp_->converge();
      const unsigned own = 1U << runtime_->lane;
      const unsigned later = warp_->ready & (reversed_ ? own - 1 : ~(own | (own - 1)));
      lanes = later != 0 ? later : warp_->ready;
    }
    if (lanes == 0) {
      if (residents_->barrier.alive == 0) return &caller_;
      enter_next_warp();
      lanes = warp_->ready;
    }
    const int lane = reversed_ ? 31 - std::countl_zero(lanes) : std::countr_zero(lanes);
    warp_->ready &= ~(1U << lane);
    Thread& thread = warp_->lanes[static_cast<size_t>(lane)];
    runtime_->thread = thread.index;
    runtime_->lane = lane;
    return &thread;
  }

  void enter_next_warp() {
    std::vector<Block>& blocks = residents_->blocks;
    const size_t warps = blocks[0].warps.size();
    while (true) {
      if (turn_ == blocks.size() * warps) end_round();
      Block& block = blocks[ordered(turn_ / warps, blocks.size())];
      warp_ = block.warps[ordered(turn_++ % warps, warps)];
      warp_->ready = std::exchange(warp_->next_round, 0);
      if (warp_->ready != 0) return enter(block);
    }
  }

  void enter(Block& block) {
    if (block_ == &block) return;
    if (block_ != nullptr) block_->shared.leave();
    block_ = &block;
    block.shared.enter();
    runtime_->block = block.index;
    runtime_->shared = block.shared.dynamic();
    runtime_->cluster_rank = static_cast<int>(block.rank);
  }

  void end_round() {
    turn_ = 0;
    if (++idle_rounds_ <= (slept_ ? kSleepingRounds : kIdleRounds)) return;
    const std::string& kernel = grid_->launch.kernel;
    if (polled_global_ && residents_->groups() > 1) {
      give_up(Outcome::inconclusive,
              kernel +
                  " waits for another block, which the emulator cannot run beside it; only a launch with "
                  ".cooperative = true may wait for blocks that have not started");
    }
    give_up(
        Outcome::timeout,
        fmt::format("deadlock in {}: {} threads of block {} wait at barriers or shuffles that the others never reach",
                    kernel, residents_->barrier.alive, residents_->blocks[0].index.x));
  }

  const Grid* grid_ = nullptr;
  Runtime* runtime_ = nullptr;
  Residents* residents_ = nullptr;
  std::deque<Warp> warps_;
  bool reversed_ = false;

  size_t turn_ = 0;  // of the next warp, in this round
  int idle_rounds_ = 0;
  bool polled_global_ = false, slept_ = false;

  Thread caller_;           // of run()
  Block* block_ = nullptr;  // these three are running
  Warp* warp_ = nullptr;
  Thread* thread_ = &caller_;
  Thread* suspended_ = nullptr;  // has just resumed `thread_`, which must store its fiber
};

Scheduler* scheduler = nullptr;  // never destroyed: its fibers do not end

}  // namespace

void connect(Runtime& runtime) {
  if (scheduler == nullptr) scheduler = new Scheduler;
  runtime.barrier = [](int id, int threads, bool wait) { scheduler->barrier(id, threads, wait); };
  runtime.cluster_barrier = [] { scheduler->cluster_barrier(); };
  runtime.grid_barrier = [] { scheduler->grid_barrier(); };
  runtime.in_peer = [](const void* shared, int rank) { return scheduler->in_peer(shared, rank); };
  runtime.exchange = [](unsigned mask, const void* offer, int bytes) {
    return scheduler->exchange(mask, offer, bytes);
  };
  runtime.active_lanes = [](int line) { return scheduler->active_lanes(line); };
  runtime.poll = [](bool on_global_memory) { scheduler->poll(on_global_memory); };
  runtime.sleep = [] { scheduler->sleep(); };
  runtime.spin = [] { scheduler->spin(); };
  runtime.progress = [] { scheduler->progress(); };
  runtime.wait_for_previous_step = [] { scheduler->wait_for_previous_step(); };
  runtime.own_pointer = [] { return scheduler->own_pointer(); };
  runtime.copy_async = [](uint4* to, uint4 value) { scheduler->copy_async(to, value, sizeof value); };
  runtime.copy_bytes_async = [](void* to, const void* from, int bytes) {
    uint4 value{};
    const size_t size = std::min(static_cast<size_t>(bytes), sizeof value);
    std::memcpy(&value, from, size);
    scheduler->copy_async(to, value, size);
  };
  runtime.commit_copies = [] { scheduler->commit_copies(); };
  runtime.wait_for_copies = [](int pending) { scheduler->wait_for_copies(pending); };
  runtime.enter_phase = [](unsigned phase) { scheduler->enter_phase(phase); };
  runtime.count = [](const void* code) { scheduler->count(code); };
  runtime.unsupported = [](const char* what) {
    give_up(Outcome::inconclusive, fmt::format("it compiles for a GPU, but the emulator cannot run {}", what));
  };
}

void run_grid(const Grid& grid) { scheduler->run(grid); }

}  // namespace hone::emulator
