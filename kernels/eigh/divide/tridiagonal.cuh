// Stage 2, the plan: the eigenvalues and eigenvectors of tridiagonal matrices, by divide and conquer.
#pragma once

#include "divide/leaves.cuh"
#include "divide/merge.cuh"

namespace divide {

HONE_KNOB(kRankThreads, 256, {32, 128, 256, 512});  // at most, in a block that deflates or sorts
HONE_KNOB(kRootThreads, 128, {32, 64, 128, 256});   // at most, in a block that finds roots

class TridiagonalSolver {
 public:
  TridiagonalSolver(Plan& plan, int most_matrices, int n) : plan_(plan), n_(n) {
    const int64_t most = most_matrices;
    for (int i = 0; i < 2; ++i) {
      values_[i] = plan.scratch<double>(most * n);
      vectors_[i] = plan.scratch<float>(most * square_entries(n));
    }
    scales_ = plan.scratch<float>(most);
    couplings_ = plan.scratch<Coupling>(most * leaves_of(n));
    sources_ = plan.scratch<Source>(most * n);
    poles_ = plan.scratch<Pole>(most * n);
    roots_ = plan.scratch<RootVector>(most * n);
    order_ = plan.scratch<int>(most * n);
  }

  // `values` gets the eigenvalues in ascending order.
  Eigenvectors run(const Tridiagonal& t, Buffer<float> values, int batch) const {
    plan_.launch(kernel("divide::solve_leaves"),
                 {.grid = {leaves_of(n_) / kLeafWarps, batch}, .block = 32 * kLeafWarps, .dependent = true}, t.diagonal,
                 t.beside, scales_, values_[0], vectors_[0], n_);
    int side = 0;
    for (int nodes = leaves_of(n_) / 2; nodes > 0; nodes /= 2, side ^= 1) merge(t, batch, nodes, side);
    plan_.launch(kernel("divide::sort_values"),
                 {.grid = {ceil_div(n_, kRankThreads), batch},
                  .block = kRankThreads,
                  .shared = n_ * sizeof(double),
                  .dependent = true},
                 values_[side], scales_, t.factor, values, order_, n_);
    return {vectors_[side], order_};
  }

 private:
  // The children are on one `side` of the double buffers, and their parents go to the other.
  void merge(const Tridiagonal& t, int batch, int nodes, int side) const {
    const int size = largest_node(nodes, n_), child = largest_node(2 * nodes, n_);
    const auto by_row = [&](int most_threads, int row_bytes) {
      const int threads = min(round_up(size, 32), most_threads);
      return LaunchShape{.grid = {ceil_div(size, threads), nodes, batch},
                         .block = threads,
                         .shared = size * row_bytes,
                         .dependent = true};
    };
    plan_.launch(kernel("divide::deflate"), by_row(kRankThreads, sizeof(double)), t.beside, scales_, values_[side],
                 vectors_[side], couplings_, sources_, poles_, values_[side ^ 1], n_);
    plan_.launch(kernel("divide::find_roots"), by_row(kRootThreads, sizeof(Pole)), couplings_, poles_, roots_,
                 values_[side ^ 1], n_);
    const int column_tiles = ceil_div(child, kProductTile);
    plan_.launch(kernel("divide::merge_vectors"),
                 {.grid = {ceil_div(size, kProductTile) * 2 * column_tiles, nodes, batch},
                  .block = kProductThreads,
                  .shared = merge_shared_bytes(round_up(child, kProductDepth)),
                  .dependent = true},
                 couplings_, sources_, roots_, vectors_[side], vectors_[side ^ 1], n_, column_tiles);
  }

  Plan& plan_;
  int n_;
  Buffer<double> values_[2];
  Buffer<float> vectors_[2], scales_;
  Buffer<Coupling> couplings_;
  Buffer<Source> sources_;
  Buffer<Pole> poles_;
  Buffer<RootVector> roots_;
  Buffer<int> order_;
};

}  // namespace divide
