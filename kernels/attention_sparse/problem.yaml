# Attention in which a router keeps a share of the key blocks. docs/problems.md describes this file.
title: block-sparse attention in BF16
io: Heads
shape: [batch, heads, sequence, dim, percent]
batch: batch
choices: {dim: [64, 128, 256], percent: [20, 25]}
inputs:
  q: {type: bf16, dims: [batch, heads, sequence, dim]}
  k: {type: bf16, dims: [batch, heads, sequence, dim]}
  v: {type: bf16, dims: [batch, heads, sequence, dim]}
outputs:
  out: {type: bf16, dims: [batch, heads, sequence, dim]}
flops: 4 * batch * heads * sequence * sequence * dim * percent / 100

families: [local, shuffled]
stresses: []  # a router may pass over the block that holds a NaN
residuals: [overall, row]
lossy: true

start: [simple.cu, flash.cu]
general: simple.cu

benchmarks: [4x16x4096x128x25 local, 1x16x16384x128x25 local, 1x16x16384x128x20 local]

emulated: [1x1x530x64x25 local]

small: [1x1x1x128x25 local, 2x1x70x128x20 local]

tests: [2x3x4100x64x20, 1x2x5000x256x25, 3x20x1000x128x25]

references:
  - {name: "cuDNN, dense", device: H100, us: {4x16x4096x128x25: 852, 1x16x16384x128x25: 3512, 1x16x16384x128x20: 3452}}
