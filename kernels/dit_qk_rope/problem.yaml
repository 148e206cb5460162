# The queries and keys of a video diffusion transformer. docs/problems.md describes this file.
title: normalising queries and keys, and rotating them by their place in a video
io: Tokens
shape: [time, height, width, heads]
batch: time
inputs:
  q: {type: bf16, dims: [time, height, width, heads, 128]}
  k: {type: bf16, dims: [time, height, width, heads, 128]}
  q_weight: {type: bf16, dims: [128]}
  k_weight: {type: bf16, dims: [128]}
outputs:
  q_out: {type: bf16, dims: [time, height, width, heads, 128]}
  k_out: {type: bf16, dims: [time, height, width, heads, 128]}

families: [normal, scaled]
propagates_nan: true
residuals: [rounding]

start: [simple.cu, wide.cu]
general: simple.cu

benchmarks: [8x64x64x32 normal]

emulated: [2x2x3x3 normal]

small: [1x1x1x1 normal, 3x2x2x2 scaled]

tests: [1x1x50x1, 21x30x52x5, 2x3x5x70, 300x2x1x2]

references:
  - {name: eager PyTorch, device: H100, us: {8x64x64x32: 7060}}
