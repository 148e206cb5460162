// What the checks of both tiers share. They take a large batch in parts, and work on FP64 copies of one part.
#pragma once

#include <hone/judge/columns.cuh>

#include "judge/form_q.cuh"

struct CheckParts {
  CheckParts(Plan& plan, const QrCheck& io)
      : size(static_cast<int64_t>(io.n) * io.n),
        most(matrices_in_part(io.batch, size, 1 << 26)),
        h(plan.scratch<double>(most * size)),
        tau(plan.scratch<double>(static_cast<int64_t>(most) * io.n)),
        q(plan.scratch<double>(most * size)),
        product(plan.scratch<double>(most * size)),
        former(plan, most, io.n, io.n) {}

  // Calls check(first matrix, matrices) for each part, once `h` and `tau` hold its outputs.
  template <typename Check>
  void for_each(Plan& plan, const QrCheck& io, Check check) {
    for (int64_t first = 0; first < io.batch; first += most) {
      const int batch = static_cast<int>(min(static_cast<int64_t>(most), io.batch - first));
      const LaunchShape everywhere = elementwise(plan, batch * size);
      plan.launch(kernel("widen_values"), everywhere, io.h + first * size, h, batch * size);
      plan.launch(kernel("widen_values"), everywhere, io.tau + first * io.n, tau, batch * io.n);
      check(first, batch);
    }
  }

  int64_t size;  // of a matrix
  int most;      // matrices in a part, which keeps each copy to 512 MiB
  Buffer<double> h, tau, q, product;
  QFormer former;
};
