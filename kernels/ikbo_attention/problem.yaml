# Attention of each candidate to its user's history, with the broadcast inside the kernel. docs/problems.md describes
# this file.
title: attention of many candidates to the keys of few users
io: Request
shape: [candidates, users, heads, queries, keys, dim]
batch: candidates
choices: {dim: [64, 128, 256]}
inputs:
  q: {type: bf16, dims: [candidates, heads, queries, dim]}
  k: {type: bf16, dims: [users, heads, keys, dim]}
  v: {type: bf16, dims: [users, heads, keys, dim]}
  user: {type: i32, dims: [candidates]}
outputs:
  out: {type: bf16, dims: [candidates, heads, queries, dim]}
flops: 4 * candidates * heads * queries * keys * dim

families: [even, uneven]
stresses: [large, nan, infinity]
propagates_nan: true
residuals: [overall, row]

start: [simple.cu, flash.cu]
general: simple.cu

benchmarks: [2048x32x2x64x1024x128 even]

emulated: [3x2x1x20x140x128 even]

small: [1x1x1x1x1x128 even, 2x2x1x3x9x64 even, 5x4x2x3x10x64 uneven]

tests: [2x2x1x3x9x256, 7x40x3x64x333x64, 501x9x2x37x1000x128, 33x5x1x100x200x256]

references:
  - {name: "PyTorch, already broadcast", device: H100, us: {2048x32x2x64x1024x128: 780}}
