// The warp that moves all data between global and shared memory, in the order in which the workers need it.
#pragma once

#include "sweep/layout.cuh"

constexpr int kKeptPanels = 6;  // the first panels are read most often, and so get the L2 cache

constexpr int kPackedWords = sizeof(Packed) / 4;
constexpr int kFetchedRows = 256;  // of A in one copy

constexpr Evict policy_of(int panel) { return panel < kKeptPanels ? Evict::normally : Evict::first; }

// Sends 32 rows to `h`, of which `map` is the tensor map.
__forceinline__ void send_square(Columns& from, float* h, const TensorMap& map, int matrix, int row, int column) {
#ifdef HONE_EMULATOR
  for (int i = 0; i < kWidth * kWidth; ++i) {
    h[(int64_t{matrix} * kN + row + i / kWidth) * kN + column + i % kWidth] = from.at(row, i / kWidth, i % kWidth);
  }
#else
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;" ::"l"(&map),
      "r"(column), "r"(row), "r"(matrix), "r"(shared_address(from.values[row])),
      "l"(static_cast<uint64_t>(Evict::first))
      : "memory");
#endif
}

// All lanes keep in step, and the first one starts the copies.
struct Courier {
  const TensorMap &a_map, &h_map;
  float *h, *tau;
  uint32_t* archive;  // the block's own, with a Packed for each panel
  int* queue;
  int batch;
  int matrix = blockIdx.x, next_matrix = 0;
  int phases = (1 << kBoxes) - 1;  // a bit for each box. They start as emptied

  __forceinline__ uint32_t* archived(int panel) const {
    return archive + panel * kPackedWords + panel * kWidth * Packed::kColumns;
  }

  __forceinline__ void wait_until_emptied(int box) {
    shared().emptied[box].wait(phases >> box);
    phases ^= 1 << box;
    __syncwarp();
  }

  // Panels count on into the next matrix. After the last, the workers get an inbox with nothing new in it.
  __forceinline__ void fetch_columns(int panel) {
    if (lane() != 0) return;
    if (panel == kPanels) shared().next_matrix = next_matrix;
    if (panel >= kPanels && next_matrix >= batch) return shared().filled[0].arrive();
    shared().filled[0].expect(sizeof(Columns));
    for (int row = 0; row < kN; row += kFetchedRows) {
      auto& rows = reinterpret_cast<Tile<float, kFetchedRows, kWidth>&>(shared().inbox[0].columns.values[row]);
      load_tile(rows, shared().filled[0], a_map, panel < kPanels ? matrix : next_matrix, row, panel % kPanels * kWidth,
                Evict::first);
    }
  }

  __forceinline__ void fetch_reflectors(int panel, int box) {
    if (lane() != 0) return;
    const int first = panel * kWidth, bytes = sizeof(Packed) - 128 * first;
    shared().filled[box].expect(bytes);
    load_bulk(packed_in(box).values[first], archived(panel), bytes, shared().filled[box], policy_of(panel));
  }

  // No later strip needs the last two panels.
  __forceinline__ void send_reflectors(int panel) {
    if (lane() != 0) return;
    const int first = panel * kWidth, bytes = sizeof(Packed) - 128 * first;
    if (panel < kPanels - 2) {
      store_bulk(archived(panel), shared().inbox[1].packed.values[first], bytes, policy_of(panel));
    }
    commit_bulk_stores();
  }

  __forceinline__ void send_squares(int panel, int first, int end) {
    if (lane() != 0) return;
#pragma unroll 1
    for (int i = first; i < end; ++i) send_square(shared().panel, h, h_map, matrix, i * kWidth, panel * kWidth);
    commit_bulk_stores();
  }

  // From the workers' start on `panel` until they have factored it. Its first fetch has been started already.
  // `to_apply` is the number of earlier panels that it has to meet, and becomes that of the next panel.
  __forceinline__ void serve(int panel, int& to_apply) {
#pragma unroll 1
    for (int earlier = 1, box = 1; earlier < to_apply; ++earlier, box = next_box(box, earlier + 1 == to_apply)) {
      wait_until_emptied(box);
      if (to_apply == 2) {  // the second panel is still where it was packed
        warp_arrives(shared().filled[box]);
        break;
      }
      if (earlier == 1) wait_for_bulk_stores<1, true>();              // the last reflectors have left the second inbox
      if (earlier == 2) wait_for_bulk_stores<0, true>();              // the last panel has left its place
      if (earlier + 1 == to_apply) wait_for_bulk_stores<1, false>();  // those reflectors have reached the archive
      fetch_reflectors(earlier, box);
    }
    wait_for_bulk_stores<0, true>();
    warp_arrives(shared().sent);
    if (to_apply > 0) wait_until_emptied(0), fetch_columns(panel + 2);

    wait_until_emptied(0);  // so the panel's columns are in shared memory, and those above its top square are final
    to_apply = panel % 2 == 1 && !strip_is_blank() ? (panel + 1) % kPanels : 0;
    wait_for_bulk_stores<0, false>();
    to_apply > 0 ? fetch_reflectors(0, 0) : fetch_columns(panel + 3);
    send_squares(panel, 0, panel);

    shared().factored.wait(panel);
    send_reflectors(panel);
    send_squares(panel, panel, kPanels);
    tau[int64_t{matrix} * kN + panel * kWidth + lane()] = shared().tau[lane()];
  }

  __forceinline__ void run() {
#pragma unroll 1
    for (int panel = 0; panel < 3; ++panel) wait_until_emptied(0), fetch_columns(panel);
    for (int to_apply = 0; matrix < batch; matrix = next_matrix) {
#pragma unroll 1
      for (int panel = 0; panel < kPanels; ++panel) {
        if (panel == kPanels - 3) next_matrix = __shfl_sync(kFullWarp, lane() == 0 ? atomicAdd(queue, 1) : 0, 0);
        serve(panel, to_apply);
      }
    }
    wait_for_bulk_stores<0, false>();
  }
};
