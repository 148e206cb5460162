# Linear compression of embeddings, with the user's term broadcast inside the kernel. docs/problems.md describes this file.
title: compressing each candidate's embeddings together with its user's
io: Request
shape: [candidates, users, m, n, k_c, k_u]
batch: candidates
inputs:
  w_c: {type: f16, dims: [m, k_c]}
  w_u: {type: f16, dims: [m, k_u]}
  e_c: {type: f16, dims: [candidates, k_c, n]}
  e_u: {type: f16, dims: [users, k_u, n]}
  user: {type: i32, dims: [candidates]}
outputs:
  out: {type: f16, dims: [candidates, m, n]}
flops: 2 * m * n * candidates * k_c + 2 * m * n * users * k_u

families: [even, uneven]
stresses: [zeros, nan, infinity]  # larger inputs overflow FP16, and smaller ones underflow
propagates_nan: true
residuals: [overall, row]

start: [simple.cu, fused.cu]
general: simple.cu

benchmarks: [1024x15x433x256x866x1178 even]

emulated: [2x2x70x40x130x75 even]

small: [1x1x1x8x1x1 even, 5x4x3x16x10x7 uneven]

tests: [3x2x5x7x9x11, 7x40x129x264x64x65, 301x9x200x520x333x100]

references:
  - {name: "PyTorch, already broadcast", device: H100, us: {1024x15x433x256x866x1178: 1990}}
  - {name: "PyTorch, decomposed", device: H100, us: {1024x15x433x256x866x1178: 1302}}
