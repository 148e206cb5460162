# The forward pass of attention, with products in FP8. docs/problems.md describes this file.
title: attention with BF16 tensors and FP8 products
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
# Half of the true count, since the floor takes the rate of FP16.
flops: 2 * batch * heads * sequence * sequence * dim + -1 * causal * batch * heads * sequence * sequence * dim

families: [outliers]
stresses: [nan]  # the bound holds for the error on these inputs only
residuals: [overall, rows]
lossy: true

start: [simple.cu, flash.cu]
general: simple.cu

benchmarks: [1x16x16384x128x0, 1x16x16384x128x1]

emulated: [1x3x140x128x0]

small: [1x3x1x128x0, 3x1x37x128x1]

tests: [1x2x40x64x1, 1x1x20x256x0, 2x3x1000x64x0, 1x2x777x256x1, 1x4x2049x128x1, 3x50x300x128x0, 4x16x4096x128x0]

references:
  - {name: cuDNN in BF16, device: H100, us: {1x16x16384x128x0: 3461, 1x16x16384x128x1: 1850}}
