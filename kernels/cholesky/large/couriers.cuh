// The four warps that serve the workers. They do all the waiting for other blocks.
#pragma once

#include "large/matrix_io.cuh"
#include "large/schedule.cuh"

namespace large {

// Follows the progress of a row of tiles, for bulk loads of what it has published.
struct Watch {
  const int* progress;
  int seen = 0;

  __forceinline__ void wait_for(int panels) {
    if (seen >= panels) return;
    while ((seen = acquire_flag(progress)) < panels) keep_waiting();
    show_to_bulk_loads();
  }
};

// Waits until slot n is free, for a producer that does not fill all of it by copies.
template <typename Slot, int kStages>
__forceinline__ Slot& claim(Pipeline<Slot, kStages>& ring, unsigned n) {
  if (n >= kStages) ring.empty[n % kStages].wait(n / kStages - 1);
  return ring.slots[n % kStages];
}

// One thread draws the tasks and fetches their panels. It draws only when the last task is about to end, since a task
// that waited behind another could hold up all the rest.
__forceinline__ void dispatch(Shared& shared, const Work& work, Schedule schedule) {
  for (unsigned n = 0, fetched = 0;; ++n) {
    const Task task = schedule.task_of(atomicAdd(work.tickets(), 1));
    claim(shared.tasks, n) = task;
    shared.tasks.full[n % kTaskStages].arrive();
    if (task.width == 0) return;
    for (int column = task.column; column < task.column + task.width; ++column) {
      Watch watch{work.progress_of(task.matrix, column)};
      const Panel* panels = work.panels_of(task.matrix, column);
#pragma unroll 1
      for (int p = 0; p < kTilePanels; ++p, ++fetched) {
        Barrier& full = shared.panels.full[fetched % kPanelStages];
        Panel& slot = claim(shared.panels, fetched);
        if (task.diagonal()) {
          full.arrive();
        } else {
          watch.wait_for(column * kTilePanels + p + 1);
          full.expect(Panel::bytes(p));
          load_bulk(&slot, panels + p, Panel::bytes(p), full);
        }
      }
    }
  }
}

// One thread fetches a task's operands, in the order in which Multiplier takes them.
__forceinline__ void fetch_operands_of(const Task& task, Shared& shared, const Work& work, unsigned& fetched) {
  const auto fetch = [&](Watch& watch, int row, int chunk, Evict policy) {
    watch.wait_for((chunk + 1) * kChunkPanels);
    shared.operands.produce(fetched++, [&](Operand& slot, Barrier& full) {
      load_bulk(&slot, work.operands_of(task.matrix, row) + chunk, sizeof(Operand), full, policy);
    });
  };
  Watch own{work.progress_of(task.matrix, task.row)}, first{work.progress_of(task.matrix, task.column)};
  Watch second{work.progress_of(task.matrix, task.column + task.width - 1)};
  const int common = task.column * kTileChunks;
  // No other task of a pair of columns reads this row, but all of them read the other two.
  const Evict own_policy = task.width == 2 ? Evict::first : Evict::normally;
#pragma unroll 1
  for (int chunk = 0; chunk < common; ++chunk) {
    fetch(first, task.column, chunk, Evict::normally);
    if (!task.diagonal()) fetch(own, task.row, chunk, own_policy);
    if (task.width == 2) fetch(second, task.column + 1, chunk, Evict::normally);
  }
#pragma unroll 1
  for (int chunk = common; chunk < common + (task.width - 1) * kTileChunks; ++chunk) {
    fetch(second, task.column + 1, chunk, Evict::normally);
    fetch(own, task.row, chunk, Evict::normally);
  }
}

__forceinline__ void fetch_operands(Shared& shared, const Work& work) {
  for (unsigned n = 0, fetched = 0;; ++n) {
    const Task task = shared.take_task(n);
    if (task.width == 0) return;
    if (lane() == 0) fetch_operands_of(task, shared, work, fetched);
    __syncwarp();
  }
}

// Tells other blocks what the workers have solved: each panel of a diagonal tile, and each chunk of the others.
__forceinline__ void publish(Shared& shared, const Work& work) {
  using Piece = Vector<uint32_t, 4>;
  for (unsigned n = 0, passed = 0;; ++n) {
    const Task task = shared.take_task(n);
    if (task.width == 0) return;
    write_zeros_above(work, task);
    int* progress = work.progress_of(task.matrix, task.row);
#pragma unroll 1
    for (int p = 0; p < task.width * kTilePanels; ++p, ++passed) {
      const int done = task.column * kTilePanels + p + 1;
      shared.solved[passed % kPanelStages].wait(passed / kPanelStages);
      if (task.diagonal()) {
        const Piece* from = reinterpret_cast<const Piece*>(&shared.panels.slots[passed % kPanelStages]);
        Piece* to = reinterpret_cast<Piece*>(work.panels_of(task.matrix, task.row) + p);
#pragma unroll 4
        for (int i = lane(); i < Panel::bytes(p) / 16; i += 32) to[i] = from[i];
        __syncwarp();
        if (lane() == 0) release_flag(progress, done);
        show_to_async_units();
      }
      __syncwarp();
      shared.panels.release(passed);
      if (!task.diagonal() && done % kChunkPanels == 0 && lane() == 0) release_flag(progress, done);
    }
  }
}

// Brings the tiles of A into L2 while the workers end the task before.
__forceinline__ void prefetch(Shared& shared, const Work& work) {
  for (unsigned n = 0;; ++n) {
    const Task task = shared.take_task(n);
    if (task.width == 0) return;
    prefetch_tiles(work, task);
  }
}

}  // namespace large
