// The solver warpgroup turns a panel, whose columns have a norm of 1, into R, tau, T and the inverse of U.
#pragma once

#include "wide/copies.cuh"
#include "wide/solve_by_gram.cuh"
#include "wide/solve_by_reflections.cuh"
#include "wide/tolerance.cuh"

// Solves the panels that the updaters hand over.
__forceinline__ void run_solver(const Problem& problem) {
  for (int solves = 0;; ++solves) {
    HONE_PHASE("solver idle");
    barrier_sync(kCommandGiven, kThreads);
    Shared& shared = *shared_from_here();
    const int matrix = uniform(shared.command.matrix), panel = uniform(shared.command.panel);
    if (panel == kNoPanel) return;

    HONE_PHASE("solver start");
    const PanelOutputs out{problem.h + problem.offset(matrix, panel, panel),
                           problem.tau + int64_t{matrix} * kN + panel * kWidth};
    const float growth = solve_by_gram(shared, out);
    const bool ill_conditioned = uniform(!(growth <= (shared.command.precise ? kMostGrowthIfPrecise : kMostGrowth)));
    if (threadIdx.x == kUpdaters) shared.ill_conditioned = ill_conditioned;
    if (ill_conditioned) {
      HONE_PHASE("solver reflections");
      shared.unstaged.wait(solves);
      const bool split = uniform(shared.command.split);
      if (__any_sync(kFullWarp, shared.tall[lane_id() % (kUpdaters / 32)])) {
        solve_by_reflections<kPanels>(shared, out, panel, split);
      } else {
        solve_by_reflections<kShortTiles>(shared, out, panel, split);
      }
    }
    HONE_PHASE("solver end");
    show_to_async_units();
    barrier_arrive(kSolved, kThreads);
  }
}
