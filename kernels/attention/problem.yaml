# The forward pass of attention. docs/problems.md describes this file.
title: attention in BF16
io: Heads
shape: [batch, heads, sequence, dim, causal]
batch: batch
choices: {dim: [64, 128, 256], causal: [0, 1]}
inputs:
  q: {type: bf16, dims: [batch, heads, sequence, dim]}
  k: {type: bf16, dims: [batch, heads, sequence, dim]}
  v: {type: bf16, dims: [batch, heads, sequence, dim]}
outputs:
  out: {type: bf16, dims: [batch, heads, sequence, dim]}
flops: 4 * batch * heads * sequence * sequence * dim + -2 * causal * batch * heads * sequence * sequence * dim

families: [normal, peaked, negative]
stresses: [nan]  # the families have large and shifted scores, and an infinite key can have a weight of 0
propagates_nan: true
residuals: [overall, row]

start: [simple.cu, flash.cu]
general: simple.cu

benchmarks:
  - 16x16x1024x128x0 normal
  - 4x16x4096x128x0 normal
  - 1x16x16384x128x0 normal
  - 4x16x4096x128x1 normal
  - 1x16x16384x128x1 normal

emulated: [1x1x140x128x1 normal]

small: [1x1x1x128x0 normal, 2x1x37x64x1 peaked]

tests: [1x1x20x256x0, 2x3x1000x64x0, 1x2x777x256x1, 1x4x2049x128x1, 3x50x300x128x0]

references:
  - name: cuDNN
    device: H100
    us: {16x16x1024x128x0: 228, 4x16x4096x128x0: 843, 1x16x16384x128x0: 3370, 4x16x4096x128x1: 475, 1x16x16384x128x1: 1831}
