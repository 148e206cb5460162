// The four warps that serve the workers: a loader, two publishers, and one that clears the tiles above the diagonal.
#pragma once

#include "tiled/output.cuh"
#include "tiled/schedule.cuh"

namespace tiled {

// Draws the block's tasks, and loads what they need as soon as it exists. All lanes run it, and the first one copies.
template <bool kAligned>
class Loader {
 public:
  __forceinline__ Loader(Shared& shared, const Problem& problem) : shared_(shared), problem_(problem) {}

  __forceinline__ void run(const TensorMap& map, int group) {
    for (unsigned turn = 0, diagonals = 0;; ++turn) {
      const Task task = task_of(problem_.draw_ticket(kTaskTickets), problem_.batch, problem_.tiles, group);
      if (lane() == 0) announce(task, turn);
      if (task.matrix < 0) return;
      if constexpr (kAligned) load_entries(task, map);
      load_factors(task);
      // A ticket that is drawn long before the workers are free would hold up the tasks that need it.
      if (task.on_diagonal()) shared_.halfway.wait(diagonals++);
    }
  }

 private:
  __forceinline__ void announce(const Task& task, unsigned turn) {
    if (turn >= 2) shared_.jobs.empty[turn % 2].wait(turn / 2 - 1);
    Job& job = shared_.jobs.slots[turn % 2];
    Barrier& full = shared_.jobs.full[turn % 2];
    job.task = task;
    if (task.matrix < 0) return full.arrive();
    full.expect(2 * sizeof(job.row_scales));
    load_bulk(job.row_scales, problem_.scales_of(task.matrix, task.row), sizeof(job.row_scales), full);
    load_bulk(job.column_scales, problem_.scales_of(task.matrix, task.column), sizeof(job.row_scales), full);
  }

  // As Pipeline::produce(), for a slot that is filled only from `first_row`.
  template <typename Fill>
  __forceinline__ void produce(int first_row, Fill fill) {
    const unsigned slot = produced_ % kRingSlots;
    if (lane() == 0) {
      if (produced_ >= kRingSlots) shared_.ring.empty[slot].wait(produced_ / kRingSlots - 1);
      shared_.ring.full[slot].expect((kTile - first_row) * kRowBytes);
      fill(shared_.ring.slots[slot], shared_.ring.full[slot]);
    }
    ++produced_;
    __syncwarp();
  }

  __forceinline__ void load_entries(const Task& task, const TensorMap& map) {
#pragma unroll 1
    for (int c = 0; c < kChunks; ++c) {
      produce(task.first_row(c), [&](Chunk& slot, Barrier& full) {
#pragma unroll 1
        for (int row = task.first_row(c); row < kTile; row += kChunk) {
          load_tile(reinterpret_cast<Entries&>(slot).parts[row / kChunk], full, map, task.matrix,
                    task.row * kTile + row, task.column * kTile + c * kChunk, Evict::first);
        }
      });
    }
  }

  __forceinline__ void load_chunk(Chunk& from, int first_row) {
    produce(first_row, [&](Chunk& slot, Barrier& full) {
      load_bulk(row_of(slot, first_row), row_of(from, first_row), (kTile - first_row) * kRowBytes, full);
    });
  }

  // The chunks left of the tile in its own row and in its column's row, in turns, and then those of the diagonal tile.
  __forceinline__ void load_factors(const Task& task) {
    const int depth = task.column * kChunks, end = task.on_diagonal() ? depth : depth + kChunks;
    Chunk* const own = problem_.chunks_of(task.matrix, task.row);
    Chunk* const other = problem_.chunks_of(task.matrix, task.column);
#pragma unroll 1
    for (int c = 0, ready = 0; c < end; ++c) {
      if (c >= ready) ready = wait_for_chunk(task, c);
      if (c < depth && !task.on_diagonal()) load_chunk(own[c], 0);
      load_chunk(other[c], max(c - depth, 0) * kChunk);
    }
  }

  // Returns how many chunks are ready, which is more than c. Four lanes watch the two publishers of the two rows.
  __forceinline__ int wait_for_chunk(const Task& task, int c) {
    const bool own_row = lane() >= kPublishers;
    const int* flag = problem_.progress_of(task.matrix, own_row ? task.row : task.column) + lane() % kPublishers;
    for (;; keep_waiting()) {
      int ready = lane() < 2 * kPublishers ? acquire_flag(flag) : INT_MAX;
      if (own_row && ready >= task.column * kChunks) ready = INT_MAX;
      ready = min(ready, __shfl_xor_sync(kFullWarp, ready, 1));
      ready = uniform(min(ready, __shfl_xor_sync(kFullWarp, ready, 2)));
      if (ready <= c) continue;
      __syncwarp();
      show_to_bulk_loads();
      return ready;
    }
  }

  Shared& shared_;
  const Problem& problem_;
  unsigned produced_ = 0;
};

// One thread copies every other staged chunk to scratch, and tells the other blocks.
__forceinline__ void publish_chunks(Shared& shared, const Problem& problem, int publisher) {
  for (unsigned turn = 0;; ++turn) {
    const Task task = shared.jobs.wait(turn).task;
    if (task.matrix < 0) return;
    shared.jobs.release(turn);
    const bool needed = task.column + 1 < problem.tiles;
#pragma unroll 1
    for (int c = publisher; c < kChunks; c += kPublishers) {
      const int index = task.column * kChunks + c, first = task.first_row(c);
      shared.filled[c].wait(turn);
      if (needed) {
        store_bulk(row_of(problem.chunks_of(task.matrix, task.row)[index], first), row_of(shared.staged[c], first),
                   (kTile - first) * kRowBytes);
        commit_bulk_stores();
        wait_for_bulk_stores<0, true>();
      }
      if (c + kPublishers >= kChunks) shared.drained.arrive();
      if (needed) {
        wait_for_bulk_stores();
        release_flag(problem.progress_of(task.matrix, task.row) + publisher, index + kPublishers);
      }
    }
  }
}

// Clears a tile above the diagonal, unless none is left.
template <bool kAligned>
__forceinline__ bool clear_upper_tile(const Problem& problem) {
  const int each = triangle(problem.tiles - 1), ticket = problem.draw_ticket(kZeroTickets);
  if (ticket >= problem.batch * each) return false;
  int row = 0, column = ticket % each + 1;
  while (column >= problem.tiles) column -= problem.tiles - 2 - row++;
  write_zeros<kAligned>(problem, ticket / each, row * kTile, kTile, column * kTile);
  return true;
}

// Nothing waits for the zeros. So about half keep pace with the tasks, and the rest are written when a block has to
// wait for the first diagonal tiles, or has run out of tasks.
template <bool kAligned>
__forceinline__ void clear_upper_tiles(Shared& shared, const Problem& problem) {
  const int price = 2 * (problem.tiles + 1), wage = problem.tiles - 1;  // of an upper tile, and for a task
  int credit = 0;
  bool tiles_left = true;
  for (unsigned turn = 0;; ++turn) {
    const Task task = uniform(shared.jobs.wait(turn).task);
    __syncwarp();
    shared.jobs.release(turn);
    if (tiles_left) credit += wage + (turn == 0 && !task.on_diagonal() ? 3 * price : 0);
    for (; tiles_left && (credit >= price || task.matrix < 0); credit -= price) {
      tiles_left = clear_upper_tile<kAligned>(problem);
    }
    if (task.matrix < 0) return;
  }
}

}  // namespace tiled
