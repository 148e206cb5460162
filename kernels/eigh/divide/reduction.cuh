// Stage 1, the plan: which team reduces which rows.
//
// A block has room for about 80 tiles. So one block holds 384 rows, clusters of 2, 4 and 8 hold 544, 768 and 1088, and
// more take a grid team. Each launch runs until another team suits the rows that are left.
#pragma once

#include "divide/householder.cuh"

namespace divide {

// The least values of the first five are for tests, which reach every kind of team and tile with them at n = 100.
HONE_KNOB(kTeamWarps, 16, {2, 8, 12, 16});      // of a block
HONE_KNOB(kHeldTiles, 2, {1, 2, 3, 5});         // in a warp's registers: 2 with 16 warps, 3 with 12, 5 with 8
HONE_KNOB(kMostSharedTiles, 64, {1, 64});       // of a block, if there is room
HONE_KNOB(kLargestCluster, 8, {0, 1, 4, 8});    // 0 leaves everything to grid teams
HONE_KNOB(kFewTiles, 28, {2, 16, 28, 40, 80});  // a block with no more gets no help from idle multiprocessors
HONE_KNOB(kTailBands, 7, {0, 5, 6, 7, 8});      // from here on, two blocks share a multiprocessor in a large batch
HONE_KNOB(kOnChipPercent, 55, {30, 55, 100});   // the least share of its tiles that a grid team keeps on the chip
HONE_KNOB(kFewestGridTiles, 16, {2, 16, 48});   // of a block in a grid team

class Reduction {
 public:
  Reduction(Plan& plan, int most_matrices, int n) : plan_(plan), n_(n) {
    const int64_t most = most_matrices;
    const int bands = bands_of(n);
    tiles_ = plan.scratch<StoredTile>(most * tiles_in(bands));
    largest_ = plan.scratch<float>(most * tiles_in(bands));
    carried_ = plan.scratch<CarriedBand>(most * bands);
    arrivals_ = plan.scratch<int>(most);
    const int64_t grid_teams = choose(bands, 1).cluster == kGridTeam ? min(most_matrices, most_grid_teams(bands)) : 0;
    exchanges_ = plan.scratch<char>(grid_teams * TeamLayout(kGridTeam, 1, bands).exchange_bytes);
    result_ = {{plan.scratch<float>(most * n), plan.scratch<float>(most * n), plan.scratch<float>(most)},
               {plan.scratch<float>(most * square_entries(n))}};
  }

  Reduced run(Buffer<const float> a, int batch) const {
    plan_.launch(kernel("divide::pack_tiles"),
                 {.grid = {ceil_div(tiles_in(bands_of(n_)), kPackWarps), batch}, .block = 32 * kPackWarps}, a, tiles_,
                 largest_, carried_, arrivals_, n_);
    for (int from = n_; from > 0;) {
      const Kind kind = choose(bands_of(from), batch);
      int left = bands_of(from) - 1;
      while (left > 0 && choose(left, batch) == kind) --left;
      launch(kind, batch, from, kSide * left);
      from = kSide * left;
    }
    return result_;
  }

 private:
  // The template arguments of reduce_rows.
  struct Kind {
    int cluster, warps = kTeamWarps, held = kHeldTiles;

    bool operator==(const Kind&) const = default;
  };

  static constexpr int kTileBytes = sizeof(StoredTile);
  static_assert(kFewTiles >= 2 && kTeamWarps >= 2 && kTailBands <= 8, "each block needs a tile, and each band a warp");

  int shared_room(int cluster, int blocks, int bands) const {
    return min((plan_.device.shared_bytes - TeamLayout(cluster, blocks, bands).tiles) / kTileBytes, kMostSharedTiles);
  }

  bool fits(int cluster, int bands) const {
    const int room = shared_room(cluster, cluster, bands);
    return room > 0 && bands <= cluster * kTeamWarps && tiles_in(bands) <= cluster * (kTeamWarps * kHeldTiles + room);
  }

  // The smallest cluster that holds the tiles, or a larger one if multiprocessors would be idle.
  Kind choose(int bands, int batch) const {
    const int multiprocessors = plan_.device.multiprocessors;
    if (bands <= kTailBands && batch > multiprocessors) return {1, 8, 2};
    for (int cluster = 1; cluster <= kLargestCluster; cluster *= 2) {
      const bool grows =
          cluster < kLargestCluster && 2 * cluster * batch <= multiprocessors && tiles_in(bands) > cluster * kFewTiles;
      if (fits(cluster, bands) && !grows) return {cluster};
    }
    return {kGridTeam};
  }

  int most_grid_teams(int bands) const {
    const int multiprocessors = plan_.device.multiprocessors;
    const int on_chip = kTeamWarps * kHeldTiles + shared_room(kGridTeam, multiprocessors, bands);
    const int blocks = max(ceil_div(tiles_in(bands) * kOnChipPercent, 100 * on_chip), ceil_div(bands, kTeamWarps));
    return max(multiprocessors / blocks, 1);
  }

  void launch(Kind kind, int batch, int from, int to) const {
    const int bands = bands_of(from);
    const bool in_grid = kind.cluster == kGridTeam;
    int blocks = kind.cluster, teams = batch;
    if (in_grid) {
      teams = ceil_div(batch, ceil_div(batch, most_grid_teams(bands)));
      blocks = min(plan_.device.multiprocessors / teams,
                   max(ceil_div(tiles_in(bands), kFewestGridTiles), ceil_div(bands, kind.warps)));
    }
    int shared_tiles = max(ceil_div(tiles_in(bands), blocks) - kind.warps * kind.held, 0);
    if (in_grid) shared_tiles = min(shared_tiles, shared_room(kGridTeam, blocks, bands));
    const Tridiagonal& t = result_.tridiagonal;
    for (int first = 0; first < batch; first += teams) {
      plan_.launch(kernel("divide::reduce_rows", kind.cluster, kind.warps, kind.held),
                   {.grid = {blocks, min(teams, batch - first)},
                    .block = 32 * kind.warps,
                    .shared = TeamLayout(kind.cluster, blocks, bands).tiles + shared_tiles * kTileBytes,
                    .cluster = max(kind.cluster, 1),
                    .cooperative = in_grid},
                   tiles_, largest_, carried_, exchanges_, arrivals_, result_.reflectors.rows, t.diagonal, t.beside,
                   t.factor, n_, first, from, to, shared_tiles);
    }
  }

  Plan& plan_;
  int n_;
  Buffer<StoredTile> tiles_;
  Buffer<float> largest_;
  Buffer<CarriedBand> carried_;
  Buffer<int> arrivals_;
  Buffer<char> exchanges_;
  Reduced result_;
};

}  // namespace divide
