// What lies in global memory, and the order in which the strips are handed out.
#pragma once

#include <hone/plan.cuh>

#include "pairs/layout.cuh"

HONE_KNOB(kLoneStrips, 8, {4, 6, 8, 16});  // the first strips of a matrix go one at a time, and the rest in twos
HONE_KNOB(kGroup, 30, {20, 30});           // tickets from the first of such two to the second

constexpr int kBandWords = sizeof(PackedBand) / 4;

// A parcel is a block's part of a finished panel: its bands of V, and then T.
constexpr int parcel_bands(int n) { return n / kStepRows + 1; }

struct Job {
  const TensorMap &a_map, &h_map;
  float *h, *tau;
  PackedBand* parcels;  // [matrix][rank][panel]
  int* tickets;         // the next one, and then a flag for each parcel
  int batch, n, first_panel;

  // A block reads only what blocks of its own rank have posted.
  __forceinline__ int parcel(int matrix, int panel) const {
    return (2 * matrix + block_rank()) * (kPanels - first_panel) + panel - first_panel;
  }

  __forceinline__ int* flag(int matrix, int panel) const { return tickets + 1 + parcel(matrix, panel); }

  // The panel's T. Its V ends there.
  __forceinline__ PackedBand* t(int matrix, int panel) const {
    return parcels + (parcel(matrix, panel) + int64_t{1}) * parcel_bands(n) - 1;
  }

  // In the matrix itself, the first row of one of the block's bands, and the first column of a panel.
  __forceinline__ int row(int band) const { return column(2 * band + block_rank()); }
  __forceinline__ int column(int panel) const { return (panel - first_panel) * kWidth; }

  // A strip comes after those on its left, so a pair waits only for pairs that are running. Where two strips follow
  // each other closely, the second finds its V in the L2 cache.
  __forceinline__ Place place_of(unsigned ticket) const {
    const unsigned round = ticket / batch, matrix = ticket % batch;
    if (round < kLoneStrips) return {static_cast<int>(matrix), first_panel + 2 * static_cast<int>(round)};
    const unsigned turn = round % 2 * batch + matrix, first = turn / (2 * kGroup) * kGroup, rest = turn - 2 * first;
    const unsigned size = min(unsigned{kGroup}, batch - first), second = rest >= size;
    return {static_cast<int>(first + rest - second * size), first_panel + 2 * static_cast<int>(round & ~1 | second)};
  }

  // For a strip's reads of V.
  __forceinline__ Evict policy(Place place) const {
    const int strip = (place.panel - first_panel) / 2;
    return strip >= kLoneStrips && strip % 2 == 1 ? Evict::first : Evict::normally;
  }
};
